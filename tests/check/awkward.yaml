apiVersion: v1
kind: Pod
metadata: {name: good}
spec:
  imagePullSecrets: [{name: regcred}, null]
  containers:
    - {name: shared, image: "a.example.com/shared:1"}
    - {name: port, image: "localhost:5000/app"}
    - {name: bare, image: "localhost/app"}
---
apiVersion: v1
kind: Pod
metadata: {name: never-shared}
spec:
  containers: [{name: main, image: "a.example.com/shared:1", imagePullPolicy: Never}]
---
apiVersion: v1
kind: Pod
metadata: {name: never-alone}
spec:
  containers: [{name: main, image: "a.example.com/alone:1", imagePullPolicy: Never}]
---
apiVersion: v1
kind: Pod
metadata: {name: bad-image}
spec:
  containers: [{name: main, image: ":1"}]
---
apiVersion: apps/v1
kind: Deployment
metadata: nonsense
spec: [1]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: strings, namespace: Not_Valid}
spec:
  template:
    spec:
      imagePullSecrets: [regcred]
      containers: [{name: main, image: "a.example.com/shared:1"}]
---
apiVersion: v1
kind: Secret
metadata: {name: not-base64}
type: kubernetes.io/dockerconfigjson
data: {.dockerconfigjson: "not-a-real-password!"}
---
apiVersion: v1
kind: Secret
metadata: {name: bad/name}
type: kubernetes.io/dockerconfigjson
stringData:
  .dockerconfigjson: '{"auths": {"a.example.com": {"username": 5, "password": [1]}}}'
---
# The old format, with a password longer than bcrypt reads and a user name that is taken.
apiVersion: v1
kind: Secret
metadata: {name: logins}
type: kubernetes.io/dockercfg
stringData:
  .dockercfg: |
    {"https://a.example.com": {"username": "_json_key",
      "password": "{\n \"kéy\": \"not-a-real-password, not-a-real-password, not-a-real-password, not-a-real-password\"}"},
     "b.example.com": {"username": "kindpull", "password": "not-a-real-password"}}
---
apiVersion: v1
kind: ReplicationController
metadata: {name: own-logins}
spec:
  template:
    metadata:
      labels: {app: own-logins}
    spec:
      imagePullSecrets: [{name: logins}]
      containers:
        - {name: a, image: "a.example.com/own:1"}
        - {name: b, image: "b.example.com/own:1"}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: empty}
---
apiVersion: policy/v1beta1
kind: PodSecurityPolicy
metadata: {name: gone}

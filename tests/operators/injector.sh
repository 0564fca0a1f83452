#!/bin/bash
# A mutating webhook that is slow to start. socat runs it again for each request.
if [ $# = 0 ]; then
  echo "cannot serve until the cache is warm"
  sleep "$DELAY"
  exec socat OPENSSL-LISTEN:8443,fork,reuseaddr,verify=0,cert=/tls/tls.crt,key=/tls/tls.key \
    EXEC:"bash $0 answer"
fi

while read -r header && [ "$header" != $'\r' ]; do
  [[ $header =~ ^Content-Length:\ ([0-9]+) ]] && length=${BASH_REMATCH[1]}
done
read -r -N "$length" review
[[ $review == *'"inject":"fail"'* ]] && exit 1
[[ $review =~ \"uid\":\"([^\"]+) ]] && uid=${BASH_REMATCH[1]}

patch='{"op": "add", "path": "/spec/initContainers",
        "value": [{"name": "proxy", "image": "registry.example.com/proxy:1"}]}'
[[ $review == *'"inject":"with-secret"'* ]] &&
  patch+=', {"op": "add", "path": "/spec/imagePullSecrets", "value": [{"name": "regcred"}]}'
[[ $review == *'"inject":"mirror"'* ]] &&
  patch='{"op": "replace", "path": "/spec/containers/0/image", "value": "public.example/app:1"}'
[[ $review == *'"inject":"if-owned"'* && $review != *'"ownerReferences"'*'"priorityClassName"'* ]] &&
  patch=
if [[ $review == *'"resource":"deployments"'* ]]; then
  [[ $review == *'"inject":"workload"'* ]] && patch=${patch/spec/spec/template/spec} || patch=
elif [[ $review == *'"inject":"workload"'* ]]; then
  patch=
fi
body='{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": {"uid": "'$uid'",
       "allowed": true, "patchType": "JSONPatch", "patch": "'$(base64 -w0 <<<"[$patch]")'"}}'
printf 'HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nConnection: close\r\n'
printf 'Content-Length: %d\r\n\r\n%s' "${#body}" "$body"

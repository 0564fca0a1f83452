# The controllers that copy objects between namespaces, and the annotations that direct them.
# A copy that the input writes keeps its type: neither controller compares it with the source's.
#
# prefix      that of each annotation below
# kinds       what it copies, of the kinds that decide a pull
# source      on an empty copy, the NAMESPACE/NAME to fill it from
# allowed     the namespaces in which a source lets a copy be filled
# pushed      the namespaces that get a copy unasked, which must be in each of these
#   switch      it must be "true"
#   names       regular expressions, with commas between them
#   selector    a label selector
#   emptyIsAll  with no names and no selector, it is every namespace. Otherwise only a selector
#               that is there and empty means that.
# overwrites  what it pushes replaces the content of a namesake

# emberstack/kubernetes-reflector: src/ES.Kubernetes.Reflector/Mirroring
- prefix: reflector.v1.k8s.emberstack.com
  kinds: [Secret]
  source: reflects
  allowed: &reflected
    switch: reflection-allowed
    names: reflection-allowed-namespaces
    selector: reflection-allowed-namespaces-selector
    emptyIsAll: true
  pushed:
    - *reflected
    - switch: reflection-auto-enabled
      names: reflection-auto-namespaces
      selector: reflection-auto-namespaces-selector
      emptyIsAll: true

# mittwald/kubernetes-replicator: replicate/common, replicate/secret and replicate/serviceaccount
- prefix: replicator.v1.mittwald.de
  kinds: [Secret, ServiceAccount]
  source: replicate-from
  allowed: {switch: replication-allowed, names: replication-allowed-namespaces}
  pushed: [{names: replicate-to, selector: replicate-to-matching}]
  overwrites: true

#!/bin/sh
# The kubelet runs this with a CredentialProviderRequest, and reads a CredentialProviderResponse.
set -eu
cd /kindpull/provider
request=$(cat)

if [ "$1" = by-account ]; then
  claims=$(echo "$request" | sed -n 's/.*"serviceAccountToken":"[^.]*\.\([^.]*\)\..*/\1/p' | tr _- /+)
  subject=$(echo "$claims==" | base64 --decode 2>/dev/null | sed -n 's/.*"sub":"\([^"]*\)".*/\1/p')
  [ -n "$subject" ] && grep -qxF "$subject" accounts || { echo "no login for $subject" >&2 && exit 1; }
fi
[ -s response.json ] || { echo "this provider has been told to fail" >&2 && exit 1; }
cat response.json

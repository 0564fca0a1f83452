#!/bin/bash
# Answers one request for a registry token on its standard input and output.
# kindpull has signed the tokens beforehand: grants/REPOSITORY/USER, and `others` if they get one.
set -u
registry=$1

answer() {
  printf 'HTTP/1.1 %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\n' "$1" "${#2}"
  printf 'Connection: close\r\n\r\n%s' "$2"
  exit 0
}
refuse() { answer "$1" "{\"errors\": [{\"code\": \"$2\", \"message\": \"$3\"}]}"; }

read -r method target _
authorization='' length=0
while IFS=$' \r' read -r name value && [ -n "$name" ]; do
  case ${name,,} in
    authorization:) authorization=${value%$'\r'} ;;
    content-length:) length=${value//[^0-9]/} ;;
  esac
done
read -r -N "$length" _

# containerd tries OAuth's POST first, and this makes it fall back to a GET with the login.
[ "$method" = GET ] || refuse '404 Not Found' UNSUPPORTED 'there is no OAuth here'

user=''
if [ -n "$authorization" ]; then # the private registry knows every password
  { exec 3<>"/dev/tcp/$registry/5000"; } 2>/dev/null || refuse '503 Service Unavailable' UNAVAILABLE 'no user list'
  printf 'GET /v2/ HTTP/1.0\r\nHost: registry\r\nAuthorization: %s\r\n\r\n' "$authorization" >&3
  read -r _ status _ <&3
  [ "$status" != 401 ] || refuse '401 Unauthorized' UNAUTHORIZED 'incorrect username or password'
  [ "$status" = 200 ] || refuse '503 Service Unavailable' UNAVAILABLE 'no user list'
  user=$(echo "${authorization#* }" | base64 --decode | cut -d: -f1 | tr -d '\n' | sha256sum | cut -c1-64)
fi

[[ $target =~ scope=repository%3A([A-Za-z0-9%._-]+)%3Apull ]] || refuse '400 Bad Request' UNSUPPORTED 'no scope'
for token in "/kindpull/tokens/grants/${BASH_REMATCH[1]}"/{"$user",others}; do
  [ ! -f "$token" ] || answer '200 OK' "{\"token\": \"$(<"$token")\"}"
done
refuse '403 Forbidden' DENIED 'requested access to the resource is denied'

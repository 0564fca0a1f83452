"""Gives a pull secret a new login under its old name, as a rotation does."""

from collections.abc import Iterable
from dataclasses import replace

from kindpull._host.redaction import is_own_password
from kindpull._objects.credentials import Credentials
from kindpull._objects.pull_secrets import parse_secret, with_logins
from kindpull._objects.resources import Resource
from kindpull._objects.token_expiry import could_be_valid_now

_ROTATED = "-rotated"


def written_logins(resources: Iterable[Resource]) -> set[Credentials]:
    """Return the working logins of the input's own. A chart may also copy one of kindpull's."""
    secrets = (parse_secret(each.body) for each in resources if each.is_a("Secret"))
    logins = (auth.credentials for each in secrets for auth in each.auths)
    return {e for e in logins if could_be_valid_now(e) and not is_own_password(e.password)}


def with_new_logins(resource: Resource) -> Resource:
    if not (due := written_logins([resource])):
        return resource

    def renewed(login: Credentials) -> Credentials:
        return replace(login, username=login.username + _ROTATED) if login in due else login

    return replace(resource, body=with_logins(resource.body, renewed))


def before_rotation(login: Credentials) -> Credentials:
    """Return the login that `with_new_logins` made this one from, or else the same."""
    if not login.username.endswith(_ROTATED):
        return login
    return before_rotation(replace(login, username=login.username.removesuffix(_ROTATED)))

"""The kubelet's credential verification policies."""

import difflib
from enum import StrEnum

from kindpull._host.errors import UsageError


class Policy(StrEnum):
    """A value of `imagePullCredentialsVerificationPolicy`, or `off` for the gate disabled."""

    NEVER_VERIFY = "NeverVerify"
    NEVER_VERIFY_PRELOADED_IMAGES = "NeverVerifyPreloadedImages"
    NEVER_VERIFY_ALLOWLISTED_IMAGES = "NeverVerifyAllowlistedImages"
    ALWAYS_VERIFY = "AlwaysVerify"
    OFF = "off"


DEFAULT_POLICY = Policy.NEVER_VERIFY_PRELOADED_IMAGES


def parse_policy(text: str) -> Policy:
    try:
        return Policy(text)
    except ValueError:
        by_lower_case = {policy.lower(): policy for policy in Policy}
        close = difflib.get_close_matches(str(text).lower(), by_lower_case, n=1)
        guess = f"Did you mean {by_lower_case[close[0]]}? " if close else ""
        raise UsageError(
            f"There is no policy named {text!r}.", f"{guess}The policies are {', '.join(Policy)}."
        ) from None

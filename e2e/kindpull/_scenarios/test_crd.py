"""A chart writes its pull secret into a field that the CRD does not define."""

import pytest

from kindpull import Sandbox, UsageError, expect
from kindpull._scenarios.driver import CHART, Driver

THROUGH_THE_RESOURCE = {"deviceGroup": {"create": True}}
MISNAMED = "spec.global.imagesPullSecret"


def test_pruned_field(sandbox: Sandbox, driver: Driver) -> None:
    """The API server prunes the field and the daemon is denied; the aligned chart works."""
    faulty = sandbox.render(CHART, driver.values("misnamedSecretField", **THROUGH_THE_RESOURCE))

    warnings = sandbox.apply(faulty, strict=False)

    assert warnings == [f'unknown field "{MISNAMED}"']
    assert sandbox.kubectl("get", "devicegroup/gpus", "-o=jsonpath={.spec.global}") == "{}"
    driver.await_ready()
    expect(driver.daemon).to_have_spec(imagePullSecrets=[])
    expect(driver.daemon).to_be_denied(cached=True)
    expect(driver.daemon).to_have_event("Failed", "Failed to pull image")

    sandbox.apply(sandbox.render(CHART, driver.values(**THROUGH_THE_RESOURCE)))

    driver.await_ready()
    expect(driver.daemon).to_have_spec(imagePullSecrets=[{"name": driver.secret}], exact=True)
    expect(driver.daemon).to_be_ready(cached=True)


def test_strict_validation(sandbox: Sandbox, driver: Driver) -> None:
    """Strict validation rejects the misnamed field, and accepts the aligned chart."""
    faulty = sandbox.render(CHART, driver.values("misnamedSecretField", **THROUGH_THE_RESOURCE))
    resource = [
        item for item in faulty if item["kind"] in ("CustomResourceDefinition", "DeviceGroup")
    ]

    with pytest.raises(UsageError, match=f'DeviceGroup/gpus.*unknown field "{MISNAMED}"'):
        sandbox.apply(resource, strict=True)

    assert sandbox.apply(sandbox.render(CHART, driver.values(**THROUGH_THE_RESOURCE))) == []
    driver.await_ready()
    expect(driver.daemon).to_be_ready(cached=True)
    expect(driver.daemon).not_to_have_event("Failed")

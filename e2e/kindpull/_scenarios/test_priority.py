"""One DaemonSet of a driver lacks the priority class that its sibling has."""

from typing import Any

from kindpull import Sandbox, expect
from kindpull._scenarios.driver import CHART, Driver

NODE_CRITICAL: dict[str, Any] = {
    "priorityClassName": "system-node-critical",
    "priority": 2_000_001_000,
}


def test_pending_on_a_full_node(sandbox: Sandbox, driver: Driver) -> None:
    """At its pod limit a node has no room for priority 0, while system-node-critical preempts."""
    # kube-proxy takes one place, as does kindnet where there is one.
    system_pods = len(sandbox.kubectl("get", "daemonsets", "-n=kube-system", "-o=name").split())
    node = sandbox.add_node(max_pods=system_pods + 2)
    tenants = [sandbox.pod(f"tenant-{n}", sandbox.public_image(), node=node) for n in (1, 2)]
    for tenant in tenants:
        expect(tenant).to_be_ready()

    driver.install("noDefaultPriority", **sandbox.placement(node))
    daemon = driver.request_daemon()

    expect(driver.plugin).to_have_spec(nodeName=node, **NODE_CRITICAL)
    assert sum(len(tenant.pods) for tenant in tenants) == 1, "the plugin should preempt one tenant"
    expect(daemon).to_have_spec(priority=0, containers=[{"resources": {}}], exact=True)
    expect(daemon).to_be_unschedulable("Too many pods")
    expect(daemon).to_have_event("FailedScheduling", "Too many pods")

    driver.install(**sandbox.placement(node))

    expect(daemon).to_have_spec(nodeName=node, **NODE_CRITICAL)
    expect(daemon).to_be_ready(cached=True)
    assert not any(tenant.pods for tenant in tenants), "the daemon should preempt the other"


def test_default_from_the_controller(sandbox: Sandbox, driver: Driver) -> None:
    """The chart's resource names no class, yet there is no fault: the controller supplies one."""
    with_resource = {"deviceGroup": {"create": True}}
    rendered = sandbox.render(CHART, driver.values(**with_resource))
    (resource,) = (item for item in rendered if item["kind"] == "DeviceGroup")
    assert "priorityClassName" not in resource["spec"]

    driver.install(**with_resource)

    expect(driver.daemon).to_have_spec(**NODE_CRITICAL)
    expect(driver.daemon).to_be_ready(cached=True)
    expect(driver.daemon).not_to_have_event("FailedScheduling")

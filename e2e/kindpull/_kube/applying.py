"""Putting an object on the cluster: in a dry run, or with a wait for its name or its kind."""

from collections.abc import Callable

from kindpull._host.waiting import NotYet, wait_for
from kindpull._kube.api import Api, Object, Refused, Reply


def dry_run(api: Api, item: Object) -> Reply:
    """What creating it would come to, even if its name is taken."""
    query = {"dryRun": "All", "fieldValidation": "Warn"}
    path = api.endpoint(item["apiVersion"], item["kind"]).path(item["metadata"].get("namespace"))
    try:
        return api.request("POST", path, item, query=query)
    except Refused as error:
        if error.status != 409:
            raise
    if item["kind"] == "APIService":  # its name is not free to choose
        return Reply(item)
    name = f"{item['metadata'].get('name', 'a')[:30].rstrip('-.')}-kindpull-dry-run"
    return api.request(
        "POST", path, item | {"metadata": item["metadata"] | {"name": name}}, query=query
    )


def create_or_update(
    api: Api,
    item: Object,
    create: Callable[[Object], Reply],
    update: Callable[[Object], Reply],
    timeout: float,
) -> Reply:
    """`update` is given the object that has the name. One that is being deleted is waited out."""

    def attempt() -> Reply:
        try:
            return create(item)
        except Refused as error:
            if error.status != 409:
                raise
        live = api.current(item)
        if live is None or "deletionTimestamp" in live["metadata"]:
            raise NotYet("it is being deleted")
        return update(live)

    earlier = f"an earlier {item['kind']}/{item['metadata'].get('name')} to go"
    return wait_for(earlier, attempt, timeout=timeout)


def await_served(api: Api, definition: Object, timeout: float) -> None:
    """The API server accepts a CustomResourceDefinition a moment before it serves the kind."""
    spec, kind = definition["spec"], definition["spec"]["names"]["kind"]

    def attempt() -> None:
        for version in (each["name"] for each in spec["versions"] if each.get("served")):
            try:
                path = api.endpoint(f"{spec['group']}/{version}", kind).path()
                api.request("GET", path, query={"limit": "1"})
            except Refused as error:
                raise NotYet(error.message) from None

    wait_for(f"the kind {kind} to be served", attempt, timeout=timeout)


def discard(api: Api, item: Object) -> None:
    try:
        api.delete(item)
    except Refused as error:
        if error.status != 409:  # a namespace that is on its way out already
            raise

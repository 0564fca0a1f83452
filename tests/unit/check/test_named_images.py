"""What counts as evidence of an image, outside a pod spec."""

import pytest

from kindpull._objects.named_images import named_images
from kindpull._objects.resources import Origin, Resource
from support.objects import definition, resource

DIGEST = f"@sha256:{'ab' * 32}"


def found_in(spec):
    holder = Resource(resource("a.io/v1", "A", "a", spec=spec), Origin("file"), "default")
    return [each.image for each in named_images(holder)]


def env(name, value):
    return {"env": [{"name": name, "value": value}]}


@pytest.mark.parametrize(
    ("spec", "image"),
    [
        (env("SIDECAR", "r.example/sidecar:1"), "r.example/sidecar:1"),
        (env("HELPER_IMAGE", "busybox"), "busybox"),
        (env("RELATED_IMAGE_AGENT", "team/agent"), "team/agent"),
        (env("IMAGE_FOR_INIT", "team/init:edge"), "team/init:edge"),
        (env("TOOL", f"tool{DIGEST}"), f"tool{DIGEST}"),
        (env("TOOL", "team/tool:1.2"), "team/tool:1.2"),
        (env("VERSIONS", "3.9=r.example/db:3.9\n"), "r.example/db:3.9"),
        (env("CONFIG", '{"proxy": {"image": "envoy:v1"}}'), "envoy:v1"),
        ({"args": ["--executor-image=exec:2"]}, "exec:2"),
        ({"args": ["--executor-image", "exec:2"]}, "exec:2"),
        ({"command": ["sh", "-c", "kubectl run x --image team/tool --rm"]}, "team/tool"),
        ({"runner.toml": '[runner]\n  helper_image = "team/helper"\n'}, "team/helper"),
        ({"template": "{{ if .A }}\n- image: localhost:5000/a\n{{ end }}"}, "localhost:5000/a"),
        ({"images": {"agent": "agent:1.0"}}, "agent:1.0"),
        ({"images": ["a/b"]}, "a/b"),
        ({"image": {"registry": "r.example", "repository": "a/b", "tag": 7}}, "r.example/a/b:7"),
        ({"image": {"repository": "a/b"}}, "a/b"),
        ({"image": {"name": "a/b", "tag": "v1"}}, "a/b:v1"),
        (
            {"repository": "r.example/k8s", "image": "driver", "version": "5"},
            "r.example/k8s/driver:5",
        ),
        ({"image": "r.example/a:1", "repository": "backups", "version": "2"}, "r.example/a:1"),
        (env("SIDECAR", "r.example/sidecar:$(TAG)"), "r.example/sidecar"),
        ({"image": "a/b:v{{ .Version }}-slim"}, "a/b"),
        ({"config": 'image = "${REGISTRY}/team/a:1.0"'}, "team/a:1.0"),
        (env("RENEW_TOKEN", "r.example/renewer:1.0"), "r.example/renewer:1.0"),
        (env("TOOL", "registry.example.com/tool:prod"), "registry.example.com/tool:prod"),
        (env("TOOL", "r.example/tool:deadbeef"), "r.example/tool:deadbeef"),
        (env("TOOL", "cache.ops.svc:5000/tool:1.0"), "cache.ops.svc:5000/tool:1.0"),
        ({"script": "run 10.0.0.5:5000/helper:1.0 now"}, "10.0.0.5:5000/helper:1.0"),
        ({"images": {"agent": "team/agent", "registry": "r.example/team"}}, "team/agent"),
        ({"image": "team/a", "imageTag": "2"}, "team/a:2"),
        ({"imageRepository": "team/a", "imageTag": "2"}, "team/a:2"),
        ({"image": {"repo": "team/a", "tag": "2"}}, "team/a:2"),
        ({"source": "docker://r.example/a:1"}, "r.example/a:1"),
    ],
    ids=str,
)
def test_an_image_is_found(spec, image):
    assert found_in(spec) == [image]


@pytest.mark.parametrize(
    "spec",
    [
        env("DATABASE", "postgres:5432"),
        env("DATABASE", "postgres"),
        env("URL", "https://r.example/a:1"),
        env("ENDPOINT", "db.example:5432/shop"),
        env("UPSTREAM", "default/web:8080"),
        env("CIDR", "10.0.0.0/8:53"),
        env("TAINT", "node.kubernetes.io/not-ready:NoExecute"),
        env("SELECTOR", "example.com/role:worker"),
        env("MODULE", "github.com/team/app"),
        env("LOGO_IMAGE", "static/logo.png"),
        env("BACKGROUND_IMAGE", "/srv/www/bg"),
        env("PROFILE_IMAGE", "default"),
        env("IMAGE_RATIO", "16:9"),
        env("THUMBNAIL_IMAGE", "16:9"),
        env("IMAGE_TYPES", "image/png,image/webp"),
        env("IMAGE_PULL_SECRET", "team/regcred"),
        env("IMAGE_REGISTRY", "r.example:5000"),
        env("IMAGE_REGISTRY_AUTH", "robot:hunter2"),
        env("IMAGE_PATH", "uploads/avatars"),
        env("IMAGE_URL", "cdn.example.com/thumbnails"),
        env("UPSTREAM", "default/web:${PORT}"),
        env("URL", "http://web:$(PORT)/api"),
        env("PASSWORD", "a.b/c:1"),
        {"args": ["--image-gc-high-threshold=85", "--listen=:8080"]},
        {"script": "# image: r.example/old:1\necho done\n"},
        {"image": "r.example/*"},
        {"image": "{{ .Values.image }}"},
        {"chart": {"repository": "charts/stable", "version": "1.0"}},
    ],
    ids=str,
)
def test_what_only_looks_like_one_is_not(spec):
    assert found_in(spec) == []


def test_a_definition_names_its_defaults_and_not_its_examples():
    image = {"type": "string", "default": "r.example/a:1", "description": "Like r.example/b:1."}
    holder = Resource(definition("A", {"image": image}), Origin("file"), "default")

    assert [each.image for each in named_images(holder)] == ["r.example/a:1"]

# What a registry's name says about its images. Each entry is a pattern, as --private takes them.
# An image that no entry matches is taken as private.

# These serve every image with no login.
public:
  - docker.io/library
  - k8s.gcr.io
  - registry.k8s.io
  - mcr.microsoft.com
  - public.ecr.aws
  - ecr-public.aws.com

# These serve public and private images, or are a vendor's name for a registry that does. An entry
# that is here by mistake costs a verdict, and never gives a false pass.
mixed:
  - docker.io
  - registry-1.docker.io
  - registry.hub.docker.com
  - ghcr.io
  - quay.io
  - nvcr.io
  - gcr.io
  - "*.gcr.io"
  - "*-docker.pkg.dev"
  - registry.gitlab.com
  - codeberg.org
  - cgr.dev
  - icr.io
  - lscr.io
  - "registry.*.aliyuncs.com"
  - container-registry.oracle.com
  - registry.access.redhat.com
  - registry.opensuse.org
  - registry.suse.com
  - docker.elastic.co
  - xpkg.crossplane.io
  - xpkg.upbound.io
  - cr.fluentbit.io
  - cr.l5d.io
  - oci.external-secrets.io
  - reg.kyverno.io

{{- if .Capabilities.APIVersions.Has "policy/v1beta1" }}
{{- fail "Helm's own list has this version, but no cluster does" }}
{{- end }}
{{- if not (lookup "v1" "Namespace" "" "kube-system") }}
{{- fail "lookup sees no cluster" }}
{{- end }}
{{- if not (.Capabilities.APIVersions.Has "example.com/v1/Shelf") }}
{{- fail "the chart's own CRD is not installed before it is rendered" }}
{{- end }}

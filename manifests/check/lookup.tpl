{{- /* Stands in for `lookup` in a prediction. Its arguments are apiVersion, kind, namespace, name. */ -}}
{{- define "kindpull.lookup" -}}
  {{- $answers := fromJson ANSWERS -}}
  {{- $name := index . 3 | default "" -}}
  {{- $namespace := index . 2 | default "" -}}
  {{- $here := get $answers.objects (join "|" (list (index . 0) (index . 1) $namespace $name)) -}}
  {{- $clusterWide := get $answers.objects (join "|" (list (index . 0) (index . 1) "*" $name)) -}}
  {{- $metadata := dict "name" (default "found" $name) "namespace" (default "found" $namespace) "labels" dict "annotations" dict -}}
  {{- $any := dict "apiVersion" (index . 0) "kind" (index . 1) "metadata" $metadata "data" dict "spec" dict "status" dict -}}
  {{- if or $here $clusterWide -}}
    {{- or $here $clusterWide | toJson -}}
  {{- else if $name -}}
    {{- ternary $any dict $answers.anything | toJson -}}
  {{- else -}}
    {{- dict "items" (ternary (list $any) list $answers.anything) | toJson -}}
  {{- end -}}
{{- end -}}

{{/* Stands in for `lookup`. It gets whether it must find, and then lookup's four arguments. */ -}}
{{- define "kindpull.lookup" -}}
  {{- $facts := fromJson FACTS -}}
  {{- $version := index . 1 -}}
  {{- $kind := index . 2 -}}
  {{- $namespace := index . 3 | default "" -}}
  {{- $name := index . 4 | default "" -}}
  {{- $real := lookup $version $kind $namespace $name -}}
  {{- $found := or
    (and (or $name $real.items) $real)
    (get $facts.objects (join "|" (list $version $kind $namespace $name)))
    (get $facts.objects (join "|" (list $version $kind "*" $name))) -}}
  {{- $metadata := dict "name" (default "found" $name) "namespace" (default "found" $namespace) "labels" dict "annotations" dict -}}
  {{- $any := dict "apiVersion" $version "kind" $kind "metadata" $metadata "data" dict "spec" dict "status" dict -}}
  {{- if $facts.nothing -}}
    {}
  {{- else if $found -}}
    {{- toJson $found -}}
  {{- else if first . -}}
    {{- fail "kindpull.lookup found nothing" -}}
  {{- else if $name -}}
    {{- ternary $any dict $facts.anything | toJson -}}
  {{- else -}}
    {{- dict "items" (ternary (list $any) list $facts.anything) | toJson -}}
  {{- end -}}
{{- end -}}

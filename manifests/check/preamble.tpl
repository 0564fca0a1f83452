{{/* Runs before each template. It sets the revision, and makes integers of floats that were. */ -}}
{{- define "kindpull.preamble" -}}
  {{- $facts := fromJson FACTS -}}
  {{- if and (kindIs "map" .) (kindIs "map" .Release) -}}
    {{- $_ := set .Release "Revision" (int $facts.revision) -}}
    {{- range $each := $facts.integers -}}
      {{- $holder := $.Values -}}
      {{- range $step := $each.parents -}}
        {{- if kindIs "map" $holder -}}
          {{- $holder = get $holder (toString $step) -}}
        {{- else if and (kindIs "slice" $holder) (kindIs "float64" $step) (lt (int $step) (len $holder)) -}}
          {{- $holder = index $holder (int $step) -}}
        {{- end -}}
      {{- end -}}
      {{- if and (kindIs "map" $holder) (deepEqual (get $holder $each.key) (float64 $each.digits)) -}}
        {{- $_ := set $holder $each.key (int64 $each.digits) -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}

{{/* The two functions that Argo CD has and Helm lacks. */}}

{{- define "normalize" -}}
{{ regexReplaceAll "[^-a-z0-9.]" (lower .) "-" | trunc 253 | trimAll "-." }}
{{- end }}

{{/* It takes a list: the longest length, whether to cut between words, and the text. */}}
{{- define "slugify" -}}
{{- $length := index . 0 }}
{{- $slug := regexReplaceAll "[-.]+" (include "normalize" (index . 2)) "-" }}
{{- if and (index . 1) (gt (len $slug) $length) }}
{{- $slug = regexReplaceAll "-[^-]*$" (trunc (add1 $length | int) $slug) "" }}
{{- end }}
{{- trunc $length $slug }}
{{- end }}

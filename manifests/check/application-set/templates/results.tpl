{{- $results := list }}
{{- range $job := .Values.jobs }}
{{- $own := list }}
{{- range $job.files }}
{{- $own = append $own (include (print "set/templates/" .) $job.parameters) }}
{{- end }}
{{- $results = concat $results $own }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: results
data:
  results: {{ toJson $results | b64enc | quote }}

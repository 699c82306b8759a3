report_lib = static_library('report',
  'diff.c', 'gate_github.c', 'gate_junit.c', 'gate_text.c', 'gate_words.c',
  'json.c', 'report.c', 'text.c',
  include_directories: includes,
  dependencies: [summary_dep],
)
report_dep = declare_dependency(link_with: report_lib, dependencies: [summary_dep])

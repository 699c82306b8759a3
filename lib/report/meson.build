# The page's parts, as lists of bytes for html.c to include.
page_parts = []
foreach name, sources : {
  'page.css': ['page.css'],
  'page.html': ['page.html'],
  'page.js': ['page.js', 'page_charts.js', 'page_flame.js'],
}
  page_parts += custom_target(
    input: sources,
    output: name + '.bytes',
    command: ['sh', '-c', 'od -An -v -tu1 "$@" | sed -E "s/[0-9]+/&,/g"', 'sh', '@INPUT@'],
    capture: true,
  )
endforeach

pprof_messages = custom_target(
  input: 'pprof.proto',
  output: ['pprof.pb-c.c', 'pprof.pb-c.h'],
  command: [find_program('protoc-c'), '--proto_path=@CURRENT_SOURCE_DIR@', '--c_out=@OUTDIR@', '@INPUT@'],
)

report_lib = static_library('report',
  'diff.c', 'gate_github.c', 'gate_junit.c', 'gate_text.c', 'gate_words.c',
  'json.c', 'lines.c', 'report.c', 'text.c', 'words.c',
  'cpuprofile.c', 'folded.c', 'html.c', 'html_data.c', 'numbering.c', 'pprof.c', 'trace.c',
  'metrics.c', 'metrics_text.c',
  page_parts, pprof_messages,
  include_directories: includes,
  dependencies: [
    summary_dep,
    dependency('libprotobuf-c', include_type: 'system'),
    zlib,
  ],
)
report_dep = declare_dependency(link_with: report_lib, dependencies: [summary_dep])

histogram_lib = static_library('looplag-histogram', 'histogram.c', pic: true, install: true)
histogram_dep = declare_dependency(link_with: histogram_lib, include_directories: includes)

install_headers('histogram.h', subdir: 'looplag')
import('pkgconfig').generate(histogram_lib,
  description: 'A mergeable histogram of durations, with time-weighted event-loop delay',
)

summary_lib = static_library('summary',
  'add_interval.c', 'add_stall.c',
  'advice.c', 'call_tree.c', 'chart.c', 'culprits.c', 'figures.c', 'profile_sum.c', 'query.c', 'seen.c',
  'stall_store.c', 'summary.c', 'verdict.c', 'whole_profile.c', 'window.c',
  'budget.c', 'comparison.c', 'evidence.c', 'judgement.c', 'spread.c',
  include_directories: includes,
  dependencies: [model_dep, cc.find_library('m')],
)
summary_dep = declare_dependency(link_with: summary_lib, dependencies: [model_dep])

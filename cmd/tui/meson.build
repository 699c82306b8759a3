curses = dependency('ncursesw', include_type: 'system')
tui_dependencies = [curses, dependency('threads'), recording_dep, summary_dep, target_dep]
tui_lib = static_library('tui',
  'area.c', 'chart.c', 'cursor.c', 'dashboard.c', 'filter.c', 'folding.c', 'headline.c', 'keys.c', 'labels.c',
  'live.c', 'loop_rows.c', 'page.c', 'page_detail.c', 'page_help.c', 'picker.c', 'player.c',
  'saver.c', 'scene.c', 'source.c', 'stall_panes.c', 'stall_table.c', 'tape.c', 'terminal.c', 'theme.c',
  'view_culprits.c', 'view_distribution.c', 'view_flame.c', 'view_loops.c', 'view_stalls.c',
  include_directories: includes,
  dependencies: tui_dependencies,
)
tui_dep = declare_dependency(link_with: tui_lib, dependencies: tui_dependencies)

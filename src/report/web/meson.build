# The HTML page's script and style, each joined into one text and embedded. npm only lints them.
page_files = {
  'script.js': files(
    'about.js',
    'charts.js',
    'data.js',
    'diff.js',
    'diff_flame.js',
    'dom.js',
    'findings.js',
    'flame.js',
    'flame_tree.js',
    'flame_view.js',
    'format.js',
    'function_view.js',
    'functions.js',
    'heap.js',
    'latency.js',
    'layout.js',
    'listing.js',
    'loops.js',
    'main.js',
    'memory.js',
    'parts.js',
    'ranks.js',
    'route.js',
    'run.js',
    'shell.js',
    'table.js',
    'terms.js',
    'timeline.js',
    'tip.js',
    'topdown.js',
  ),
  'style.css': files('base.css', 'figures.css', 'views.css'),
}
foreach name, parts : page_files
  joined = custom_target(input: parts, output: name,
    command: [python, files('../../../tools/bundle.py'), '@OUTPUT@', '@INPUT@'])
  sources += custom_target(input: joined, output: name + '.c',
    command: [python, '-B', files('../../../tools/embed_bytes.py'), 'page_' + name.split('.')[0],
              '@INPUT@', '@OUTPUT@'])
endforeach

# Earlier releases had these headers directly under model/. Each old path now includes the new one.
set(released_headers ${PROJECT_BINARY_DIR}/include/released)
foreach(pair IN ITEMS
    action:catalog/action catalog:catalog/application choice:scenario/choice config:scenario/config
    content:trace/content cue:scenario/trigger embedded:basics/embedded enum_set:basics/enum_set
    errors:basics/errors event:trace/event finding:results/finding hash:basics/hash ids:basics/ids
    log_entry:scenario/log_entry names:basics/names result:results/result scenario:scenario/scenario
    stats:results/stats status:trace/status story:results/story time:basics/time trace:trace/trace)
  string(REPLACE ":" ";" pair ${pair})
  list(GET pair 0 old)
  list(GET pair 1 new)
  file(CONFIGURE OUTPUT ${released_headers}/model/${old}.hpp CONTENT "#include \"model/${new}.hpp\"\n")
endforeach()

shared_module('connectivity-kafka',
  'client.cpp', 'consumer.cpp', 'group_client.cpp', 'manager.cpp', 'producer.cpp', 'settings.cpp', 'writer.cpp',
  'admin.cpp', 'cluster_link.cpp', 'offset_copies.cpp', 'topic_member.cpp', 'transaction.cpp',
  dependencies: [support_dep, dependency('rdkafka'), dependency('re2')],
  kwargs: plugin_settings)

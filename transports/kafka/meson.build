shared_module('connectivity-kafka',
  'client.cpp', 'consumer.cpp', 'kafka_transport.cpp', 'producer.cpp', 'settings.cpp',
  dependencies: [support_dep, dependency('rdkafka'), dependency('re2')],
  kwargs: plugin_settings)

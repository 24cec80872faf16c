// librdkafka's properties: Catena's safe defaults, under what the user wrote in the Java client's terms or its own.
#pragma once

#include <librdkafka/rdkafka.h>

#include <map>

#include <catena/plugin.hpp>

namespace catena::kafka {

using Configuration = std::unique_ptr<rd_kafka_conf_t, void (*)(rd_kafka_conf_t*)>;

class Settings {
 public:
  static Settings for_consumer();
  static Settings for_producer();

  /// Adds the map that is the value of the option `owner`. Throws an OptionError for a property that cannot be used.
  void add(Value properties, std::string_view owner, Context context);
  void set_default(const std::string& name, std::string value) { values_.try_emplace(name, std::move(value)); }
  std::string get(const std::string& name) const;
  Configuration build() const;

 private:
  using Values = std::map<std::string, std::string>;

  explicit Settings(Values defaults);
  void translate(const std::string& name, std::string value, Value all);
  void translate_store(const std::string& name, const std::string& path, Value all);
  void set(const std::string& name, const std::string& value);

  Values values_;
};

}  // namespace catena::kafka

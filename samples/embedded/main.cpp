// The correlator inside a C++ program, with no chains and no YAML.
#include "core/engine/app.hpp"

int main() {
  catena::App app(R"(
    define stream Trades (symbol string, price double);
    from Trades#window.timeBatch(1 sec)
    select symbol, max(price) as high group by symbol
    insert into Highs;
  )");

  app.on_stream("Highs", [](const catena::Events& highs) {
    for (size_t row = 0; row < highs.size; ++row) {
      fmt::print("{{\"at\":{},\"symbol\":{:?},\"high\":{}}}\n", highs.produced_at(row), highs.columns[0].at(row).text(),
                 highs.columns[1].at(row).real());
    }
  });

  // One event at a time, with its time in milliseconds.
  const catena::App::Input trades = app.input("Trades");
  trades.send(0, {"IBM", 75.5});

  // Or many, as columns, which are not copied.
  const std::string_view symbols[] = {"WSO2", "IBM", "IBM"};
  const double prices[] = {705.25, 80.5, 60.5};
  const catena::Time times[] = {200, 900, 1500};
  const catena::Column columns[] = {symbols, prices};
  trades.send({.size = 3, .columns = columns, .times = times});

  app.advance_to(2000);
}

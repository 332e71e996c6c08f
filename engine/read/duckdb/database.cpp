#include "engine/read/duckdb/database.h"

#include <dlfcn.h>
#include <link.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <new>
#include <span>
#include <utility>

#include "engine/base/text.h"

namespace trainer {
namespace {

DuckCalls load_duckdb() {
  void* library = nullptr;
  std::string problems;
  // $ORIGIN is the folder of the program or library that holds this code.
  for (const char* path : {"$ORIGIN/duckdb/libduckdb.so", "$ORIGIN/../lib/trainer/duckdb/libduckdb.so"}) {
    if (library == nullptr) library = dlopen(path, RTLD_LAZY);
    if (library == nullptr) problems += fmt::format("{}{}", problems.empty() ? "" : "; ", dlerror());
  }
  if (library == nullptr) {
    fail(Fault::kUsage, "Parquet and queries need the folder duckdb beside the program or in ../lib/trainer ({})",
         problems);
  }
  const auto find = [&](const char* name) {
    void* const call = dlsym(library, name);
    if (call == nullptr) fail(Fault::kUsage, "the installed DuckDB lacks {}; install trainer again", name);
    return call;
  };
  DuckCalls calls{};
#define TRAINER_FIND(name) calls.name = reinterpret_cast<decltype(calls.name)>(find("duckdb_" #name));
  TRAINER_DUCKDB_CALLS(TRAINER_FIND)
#undef TRAINER_FIND
  return calls;
}

// Training needs most memory after its table is read. By then DuckDB's code, some 25 MB, need not be resident: it stays
// mapped, and comes back from its file if it is called again.
void release_duckdb_memory() {
  const auto release = [](dl_phdr_info* library, std::size_t /*size*/, void* /*context*/) {
    if (std::strstr(library->dlpi_name, "/duckdb/") == nullptr) return 0;
    const auto page = static_cast<std::uintptr_t>(getpagesize());
    for (const auto& segment : std::span(library->dlpi_phdr, library->dlpi_phnum)) {
      const std::uintptr_t start = library->dlpi_addr + segment.p_vaddr;
      const std::uintptr_t first = (start + page - 1) / page * page;
      const std::uintptr_t end = (start + segment.p_filesz) / page * page;
      if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) != 0 || end <= first) continue;
      madvise(reinterpret_cast<void*>(first), end - first, MADV_DONTNEED);
    }
    return 0;
  };
  dl_iterate_phdr(release, nullptr);
  malloc_trim(0);
}

}  // namespace

const DuckCalls& duck() {
  static const DuckCalls kCalls = load_duckdb();
  return kCalls;
}

std::string sql_text(std::string_view text) { return between_marks(text, '\''); }
std::string sql_name(std::string_view name) { return between_marks(name, '"'); }
std::string sql_file(const File& file) { return sql_text(file.path()); }

Database::Database(bool may_spill, const char* memory_limit) {
  const DuckCalls& calls = duck();
  if (may_spill) {
    spill_folder_ = temporary_folder() + "/trainer-XXXXXX";
    if (mkdtemp(spill_folder_.data()) == nullptr) {
      fail(Fault::kOutput, "cannot make a folder in {}: {}; set TMPDIR", temporary_folder(), std::strerror(errno));
    }
  }
  duckdb_config config = nullptr;
  if (calls.create_config(&config) != DuckDBSuccess) throw std::bad_alloc();
  const std::pair<const char*, const char*> settings[] = {{"threads", "1"},
                                                          {"autoinstall_known_extensions", "false"},
                                                          {"autoload_known_extensions", "false"},
                                                          {"allow_persistent_secrets", "false"},
                                                          // Descriptors are reused, so a name does not identify a file.
                                                          {"enable_external_file_cache", "false"},
                                                          {"temp_directory", spill_folder_.c_str()},
                                                          {"memory_limit", memory_limit}};
  bool accepted = true;
  for (const auto& [name, value] : settings) {
    accepted = accepted && (value == nullptr || calls.set_config(config, name, value) == DuckDBSuccess);
  }
  char* error = nullptr;
  accepted = accepted && calls.open_ext(nullptr, &handle_, config, &error) == DuckDBSuccess;
  calls.destroy_config(&config);
  const std::unique_ptr<char, void (*)(void*)> owner(error, calls.free);
  if (!accepted) fail(Fault::kUsage, "DuckDB does not start: {}", error == nullptr ? "it refuses a setting" : error);
}

Database::~Database() {
  duck().close(&handle_);
  release_duckdb_memory();
  std::error_code ignored;
  if (!spill_folder_.empty()) std::filesystem::remove_all(spill_folder_, ignored);
}

std::string_view DuckVector::text(std::size_t row) const {
  if (!filled(row)) return {};
  const auto& cell = values<duckdb_string_t>()[row].value;
  const std::size_t size = cell.inlined.length;
  return {size <= sizeof(cell.inlined.inlined) ? cell.inlined.inlined : cell.pointer.ptr, size};
}

Connection::Connection(std::shared_ptr<Database> database, Fault fault, std::string context)
    : database_(std::move(database)), fault_(fault), context_(std::move(context)) {
  if (duck().connect(database_->handle_, &handle_) != DuckDBSuccess) throw std::bad_alloc();
}

Connection::~Connection() {
  end_statement();
  duck().disconnect(&handle_);
}

void Connection::end_statement() {
  duck().destroy_data_chunk(&rows_);
  duck().destroy_result(&result_);
  duck().destroy_prepare(&statement_);
}

// Its messages go on to show the statement, which may be ours and not the user's.
void Connection::refuse(const char* message) const {
  std::string text = message == nullptr ? "DuckDB gives no reason" : message;
  if (text.starts_with("Out of Memory Error")) throw std::bad_alloc();
  text.resize(std::min(text.size(), text.find("\n\n")));
  std::ranges::replace(text, '\n', ' ');
  fail(fault_, "{}: {}", context_, text);
}

void Connection::run(const std::string& statement) {
  end_statement();
  if (duck().prepare(handle_, statement.c_str(), &statement_) != DuckDBSuccess)
    refuse(duck().prepare_error(statement_));
  if (duck().execute_prepared_streaming(statement_, &result_) != DuckDBSuccess) refuse(duck().result_error(&result_));
}

std::size_t Connection::fetch() {
  duck().destroy_data_chunk(&rows_);
  rows_ = duck().stream_fetch_chunk(result_);
  if (rows_ != nullptr) return duck().data_chunk_get_size(rows_);
  if (const char* const error = duck().result_error(&result_)) refuse(error);
  return 0;
}

DuckVector Connection::vector(std::size_t column) const {
  duckdb_vector cells = duck().data_chunk_get_vector(rows_, column);
  return {duck().vector_get_data(cells), duck().vector_get_validity(cells)};
}

std::vector<std::vector<std::string>> Connection::texts(const std::string& statement) {
  std::vector<std::vector<std::string>> rows;
  run(statement);
  while (const std::size_t count = fetch()) {
    const std::size_t first = rows.size();
    rows.resize(first + count);
    for (std::size_t column = 0; column < duck().data_chunk_get_column_count(rows_); ++column) {
      const DuckVector cells = vector(column);
      for (std::size_t row = 0; row < count; ++row) rows[first + row].emplace_back(cells.text(row));
    }
  }
  return rows;
}

}  // namespace trainer

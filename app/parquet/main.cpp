// trainer-parquet: prints the Parquet file on standard input as CSV. trainer starts it, and shows the first line of
// its standard error if it fails.
#include <arrow/buffer.h>
#include <arrow/csv/writer.h>
#include <arrow/io/file.h>
#include <arrow/io/memory.h>
#include <arrow/record_batch.h>
#include <arrow/util/thread_pool.h>
#include <parquet/arrow/reader.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <deque>
#include <exception>
#include <future>

#include "app/parquet/columns.h"

namespace trainer::parquet_helper {
namespace {

using Batch = std::shared_ptr<arrow::RecordBatch>;
using Text = arrow::Result<std::shared_ptr<arrow::Buffer>>;

constexpr int kCellsPerBatch = 1 << 19;

// Reads a page at a time, so that memory does not grow with the file's row groups.
arrow::Result<std::unique_ptr<parquet::arrow::FileReader>> open_standard_input() {
  ARROW_ASSIGN_OR_RAISE(const auto file, arrow::io::ReadableFile::Open(STDIN_FILENO));
  parquet::ReaderProperties pages;
  pages.enable_buffered_stream();
  pages.set_page_checksum_verification(true);
  parquet::arrow::FileReaderBuilder builder;
  ARROW_RETURN_NOT_OK(builder.Open(file, pages));

  parquet::ArrowReaderProperties batches;
  batches.set_pre_buffer(false);
  batches.set_batch_size(1 + kCellsPerBatch / std::max(1, builder.raw_reader()->metadata()->num_columns()));
  // Nanoseconds would wrap around at the year 9999, which warehouses write for "never".
  batches.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
  return builder.properties(batches)->Build();
}

Text as_csv(const Batch& batch, bool with_header) {
  ARROW_ASSIGN_OR_RAISE(const Batch columns, printable_columns(*batch));
  ARROW_ASSIGN_OR_RAISE(const auto text, arrow::io::BufferOutputStream::Create());
  arrow::csv::WriteOptions options;
  options.include_header = with_header;
  ARROW_RETURN_NOT_OK(arrow::csv::WriteCSV(*columns, options, text.get()));
  return text->Finish();
}

// Printing numbers takes longer than decoding them, so batches are printed side by side and written in order.
arrow::Status print_batches(arrow::RecordBatchReader& batches, arrow::io::OutputStream& output) {
  std::deque<std::future<Text>> pending;
  const auto write_all_but = [&](std::size_t count) {
    for (; pending.size() > count; pending.pop_front()) {
      ARROW_ASSIGN_OR_RAISE(const auto text, pending.front().get());
      ARROW_RETURN_NOT_OK(output.Write(text));
    }
    return arrow::Status::OK();
  };
  ARROW_ASSIGN_OR_RAISE(const Batch header, arrow::RecordBatch::MakeEmpty(batches.schema()));
  pending.push_back(std::async(std::launch::deferred, as_csv, header, true));
  for (const arrow::Result<Batch>& batch : batches) {
    ARROW_RETURN_NOT_OK(batch.status());
    pending.push_back(std::async(std::launch::async, as_csv, *batch, false));
    ARROW_RETURN_NOT_OK(write_all_but(arrow::GetCpuThreadPoolCapacity()));
  }
  return write_all_but(0);
}

arrow::Status run() {
  ARROW_ASSIGN_OR_RAISE(const auto reader, open_standard_input());
  ARROW_ASSIGN_OR_RAISE(const auto batches, reader->GetRecordBatchReader());
  ARROW_ASSIGN_OR_RAISE(const auto output, arrow::io::FileOutputStream::Open(STDOUT_FILENO));
  ARROW_RETURN_NOT_OK(print_batches(*batches, *output));
  return output->Close();
}

}  // namespace
}  // namespace trainer::parquet_helper

int main(int argc, char** /*argv*/) {
  if (argc > 1 || isatty(STDIN_FILENO) != 0) {
    std::fputs("usage: trainer-parquet < FILE.parquet > FILE.csv\n", stderr);
    return 2;
  }
  try {
    const arrow::Status status = trainer::parquet_helper::run();
    if (status.ok()) return 0;
    std::fprintf(stderr, "%s\n", status.message().c_str());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
  }
  return 1;
}

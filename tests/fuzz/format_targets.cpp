// The parsers behind compressed text, JSON lines, workbooks and Parquet, as far as they are ours.
#include <zip.h>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/columns/row_reader.h"
#include "engine/read/duckdb/parquet_extras.h"
#include "engine/read/io/byte_stream.h"
#include "engine/read/workbook.h"
#include "tests/data/support.h"
#include "tests/fuzz/targets.h"

namespace trainer {
namespace {

using namespace std::string_literals;

void decode_whole(std::string_view bytes) {
  const Input input = open_input(ScratchFile(bytes).path(), {});
  if (input.container != Container::kText) return;
  for (std::string_view text; !(text = input.text->peek(1)).empty(); input.text->skip(text.size())) {
    expect(input.encoding == "UTF-8" || is_utf8(text), "decoded text is UTF-8");
  }
}

// Two gzip members and padding; a skippable zstd frame, and one that stores UTF-16.
std::vector<std::string> packed_seeds() {
  const std::string member =
      "\x1f\x8b\x08\x00\x00\x00\x00\x00\x02\x03\x4b\xd4\x49\xe2"s
      "\x4a\x24\x80\x01\xcc\x13\x2a\xe0\x24\x00\x00\x00"s;
  return {member + member + "\0\0"s,
          "\x50\x2a\x4d\x18\x00\x00\x00\x00"s
          "\x28\xb5\x2f\xfd\x20\x08\x41\x00\x00\xff\xfe\x61\x00\x3d\xd8\x00\xde"s};
}

void read_json_twice(std::string_view bytes) {
  const ScratchFile file(bytes);
  LoadRequest request;
  request.data.read.format = "jsonl";
  request.data.label = "y";
  request.label_kind = LabelKind::kNumber;
  set_table(request, file);
  const JobSets loaded = load_data(request);
  RowReader reader(request.open_table(request.data.train, {}), loaded.schema, {});
  std::size_t row_count = 0;
  for (RowBatch batch; reader.next(batch);) row_count += batch.row_count;
  expect(row_count == loaded.train.data.row_count || !loaded.train.file_rows.empty(), "prediction reads every row");
}

std::vector<std::string> json_seeds() {
  return {R"({"y": 1.5, "x": NaN, "t": "a\"\u00e9", "on": true}

{"t": null, "y": -2e3, "x": -Infinity, "on": false, "day": "2024-02-29"}
{"y": 3, "x": 18446744073709551615}
)"};
}

// The input is the workbook's parts, a line each, so that no checksum stands in the way.
void read_workbook_parts(std::string_view bytes) {
  const ScratchFile file("");
  zipFile zip = zipOpen64(file.path().c_str(), APPEND_STATUS_CREATE);
  for (const char* name : {"xl/workbook.xml", "xl/_rels/workbook.xml.rels", "xl/t.xml", "xl/f.xml", "xl/s.xml"}) {
    const std::string_view part = bytes.substr(0, bytes.find('\n'));
    bytes.remove_prefix(min(bytes.size(), part.size() + 1));
    zipOpenNewFileInZip(zip, name, nullptr, nullptr, 0, nullptr, 0, nullptr, 0, 0);
    zipWriteInFileInZip(zip, part.data(), static_cast<unsigned>(part.size()));
    zipCloseFileInZip(zip);
  }
  zipClose(zip, nullptr);
  read_sheet(File(file.path()), "input", "");
}

std::vector<std::string> workbook_seeds() {
  return {R"(<x:workbook><x:workbookPr date1904="0"/><x:sheets><x:sheet name="a" r:id="1"/></x:sheets></x:workbook>
<R><L Id="1" Target="s.xml"/><L Type="/sharedStrings" Target="/xl/t.xml"/><L Type="/styles" Target="f.xml"/></R>
<sst><si><t>a_x000D_"</t></si><si><r><t> b</t></r></si></sst>
<s><numFmts><numFmt numFmtId="99" formatCode="[h]&quot;d&quot;\m"/></numFmts><cellXfs><xf numFmtId="22"/><xf numFmtId="99"/></cellXfs></s>
<w><sheetData><row r="2"><c r="B2" t="s"><v>1</v></c><c t="b"><v>1</v></c></row><row><c s="0"><v>45000.5</v></c><c r="AA3" s="1"><f/><v>2</v></c></row></sheetData></w>
)"};
}

void check_pages(std::string_view bytes) {
  const ScratchFile file(bytes);
  if (!pages_are_intact(File(file.path()), 0, bytes.size())) fail(Fault::kData, "damaged");
}

// A page of the one byte "a", whose checksum is 0xE8B7BE43, with a nested header that holds text and a flag.
std::vector<std::string> page_seeds() {
  const std::string page = "\x15\x00\x15\x02\x15\x02\x15\xF9\x86\xC2\xF4\x02\x1C\x15\x02\x18\x01z\x11\x00\x00"s + "a";
  return {page + page};
}

void find_durations(std::string_view bytes) {
  if (duration_ticks(bytes).empty()) fail(Fault::kData, "damaged");
}

// As 16-bit words. The message and the schema share a list of fields, and so do the one field and its type.
std::vector<std::string> arrow_seeds() {
  const std::vector<u16> words = {0,  0, 16, 0,        // the length, and the way to the message
                                  10, 0, 0,  4, 4, 0,  // a list of fields
                                  12, 0, 4,  0,        // the message
                                  20, 0, 4,  0,        // the schema
                                  1,  0, 16, 0,        // its one field is further on
                                  12, 0, 0,  0, 4, 8,  // a list of fields
                                  12, 0, 18, 0, 4, 0,  // the field, a duration
                                  24, 0};              // its type, with the default unit
  return {std::string(reinterpret_cast<const char*>(words.data()), 2 * words.size())};
}

}  // namespace

std::vector<FuzzTarget> format_targets() {
  return {{"packed", decode_whole, packed_seeds},
          {"jsonl", read_json_twice, json_seeds},
          {"workbook", read_workbook_parts, workbook_seeds},
          {"parquet_pages", check_pages, page_seeds},
          {"arrow_schema", find_durations, arrow_seeds}};
}

}  // namespace trainer

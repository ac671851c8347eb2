#include "collection/folder.h"
#include "collection/versions.h"
#include "io/checksum.h"
#include "support.h"

namespace nearmost::test {
namespace {

TEST(CollectionApi, TakesDocumentsAndReportsEachFailure) {
  const TemporaryFolder folder;
  Collection books = Collection::create(
      folder.path(), {.fields = {{.name = "year", .type = Type::int32, .nullable = true},
                                 {.name = "tags", .type = Type::string, .array = true}}});
  const std::vector<Value> tags = {"old", "rare"};
  const std::vector<Document> documents = {{{"key", "a"}, {"year", 1999}, {"tags", tags}},
                                           {{"key", "b"}, {"year", 1.5}, {"tags", tags}},
                                           {{"key", "a"}, {"tags", tags}},
                                           {{"key", "\xED\xA0\x80"}, {"tags", tags}}};
  const WriteResult result = books.insert(books.batch(documents));
  EXPECT_EQ(result.count, 1);
  ASSERT_EQ(result.failures.size(), 3);
  EXPECT_THAT(result.failures[0].message, testing::HasSubstr("row 1, field 'year'"));
  EXPECT_EQ(result.failures[1].code, ErrorCode::already_exists);
  EXPECT_THAT(result.failures[2].message, testing::HasSubstr("UTF-8"));

  const Records records = books.fetch(std::vector<Value>{"b", "a"});
  books.close();
  EXPECT_FALSE(records.found(0));
  EXPECT_TRUE(records.fields(1) == (Document{{"year", 1999}, {"tags", tags}}));
}

TEST(CollectionApi, ABatchOutlivesANewFieldButNotAnotherSchema) {
  const TemporaryFolder folder;
  Collection books = Collection::create(folder.path() / "a", {.fields = {{.name = "year"}}});
  Collection other = Collection::create(folder.path() / "b", {.fields = {{.name = "pages"}}});
  const Batch batch = books.batch(std::vector<Document>{{{"key", "a"}, {"year", 1}}});
  books.add_field({.name = "note", .type = Type::string, .nullable = true});
  EXPECT_TRUE(books.insert(batch).ok());
  EXPECT_TRUE(books.scan()(1).fields(0).at("note").is_null());
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "another schema",
                         [&] { std::ignore = other.insert(batch); }));
}

TEST(CollectionApi, ACancelledCompactionChangesNothing) {
  const TemporaryFolder folder;
  Collection books = Collection::create(folder.path(), versioned_schema(), {.background = false});
  put(books, 0, 50, 1);
  put(books, 0, 10, 2);
  books.flush();
  const Versions before = versions_in(books);
  const auto count_files = [&] {
    return std::distance(std::filesystem::directory_iterator(folder.path()), {});
  };
  const auto files = count_files();
  std::stop_source stop;
  stop.request_stop();
  EXPECT_TRUE(fails_with(ErrorCode::cancelled, "optimize",
                         [&] { books.optimize({.stop = stop.get_token()}); }));
  EXPECT_EQ(versions_in(books), before);
  EXPECT_EQ(books.stats().deleted_documents, 10);
  EXPECT_EQ(count_files(), files);
}

TEST(CollectionApi, ALaterFormatIsNotSupported) {
  const TemporaryFolder temporary;
  const Folder folder(temporary.path(), nullptr);
  const auto open = [&] { Collection::open(folder.path()); };
  Collection::create(folder.path(), versioned_schema());

  const std::string log = file_name(1, FileKind::log);
  auto header = copy_as<std::uint64_t>(folder.read(log)->view());
  header[1] = kCollectionVersion + 1;
  header[3] = checksum(std::as_bytes(std::span(header).first(3)));
  folder.write(log, [&](Sink& sink) { sink.write(std::as_bytes(std::span(header))); });
  EXPECT_TRUE(fails_with(ErrorCode::not_supported, log, open));

  ContainerContents manifest;
  manifest.set("collection_version", kCollectionVersion + 1);
  const Context context;
  Job job(context);
  folder.write(kManifestName, [&](Sink& sink) { write_container(manifest, sink, job); });
  EXPECT_TRUE(fails_with(ErrorCode::not_supported, "MANIFEST", open));
}

}  // namespace
}  // namespace nearmost::test

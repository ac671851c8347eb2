#include <array>

#include "c_support.h"

namespace nearmost::test {
namespace {

using testing::ElementsAre;
using testing::StrEq;

nearmost_column column(const char* name, nearmost_type type, const void* values) {
  nearmost_column made{};
  made.name = name;
  made.type = type;
  made.values = values;
  return made;
}

class CCollection : public testing::Test {
 protected:
  void SetUp() override {
    const Strings fields{"key:int64", "year:int32,nullable,index", "tags:string[]",
                         "v:dense,dimension=2,metric=l2"};
    ASSERT_TRUE(gave(nearmost_collection_create(folder.path().c_str(), fields,
                                                Strings{"background=false"}, collection.out())));
    columns[1].states = states.data();
    columns[2].offsets = offsets.data();
    columns[3].dimension = 2;
  }

  nearmost_status write(nearmost_change change) {
    return nearmost_collection_write(collection, change, &documents, &count, table.out());
  }

  TemporaryFolder folder;
  Owned<nearmost_collection*, nearmost_collection_free> collection;
  std::array<std::uint32_t, 3> keys = {1, 2, 3};
  std::array<std::int64_t, 3> years = {2001, 0, 2003};
  std::array<std::uint8_t, 3> states = {NEARMOST_PRESENT, NEARMOST_NULL, NEARMOST_PRESENT};
  std::array<const char*, 3> tags = {"a", "", "é"};
  std::array<std::uint64_t, 4> offsets = {0, 2, 2, 3};
  std::array<float, 6> vectors = {0, 0, 1, 0, 3, 0};
  std::array<nearmost_column, 4> columns = {
      column("key", NEARMOST_UINT32, keys.data()), column("year", NEARMOST_INT64, years.data()),
      column("tags", NEARMOST_STRING, static_cast<const void*>(tags.data())),
      column("v", NEARMOST_DENSE, vectors.data())};
  nearmost_table documents{3, columns.size(), columns.data()};
  std::uint64_t count = 0;
  OwnedTable table;
};

TEST_F(CCollection, ColumnsComeBackInTheirFieldsTypes) {
  ASSERT_TRUE(gave(write(NEARMOST_INSERT)));
  keys[0] = 9;
  const nearmost_selection with_vectors{nullptr, nullptr, nullptr, true};
  ASSERT_TRUE(gave(nearmost_collection_fetch(collection, &documents, &with_vectors, table.out())));
  collection.out();

  EXPECT_THAT(values_of<std::int64_t>(table, "key"), ElementsAre(0, 2, 3));
  EXPECT_THAT(values_of<std::int32_t>(table, "year"), ElementsAre(0, 0, 2003));
  EXPECT_THAT(std::span(nearmost_table_find(table, "year")->states, 3),
              ElementsAre(NEARMOST_NULL, NEARMOST_NULL, NEARMOST_PRESENT));
  const nearmost_column& lists = *nearmost_table_find(table, "tags");
  EXPECT_THAT(std::span(lists.offsets, 4), ElementsAre(0, 0, 0, 1));
  EXPECT_STREQ(*static_cast<const char* const*>(lists.values), "é");
  EXPECT_EQ(lists.lengths[0], 2);
  EXPECT_THAT(std::span(static_cast<const float*>(nearmost_table_find(table, "v")->values), 6),
              ElementsAre(0, 0, 1, 0, 3, 0));
}

TEST_F(CCollection, ABatchOfQueriesIsOneTable) {
  ASSERT_TRUE(gave(write(NEARMOST_INSERT)));
  const nearmost_vectors queries{vectors.data() + 2, 2, 2, nullptr, nullptr};
  const nearmost_query query{"v", &queries, nullptr, 5, nullptr};
  const nearmost_table params{1, 1, &columns[1]};
  nearmost_selection selection{"year >= :year", &params, nullptr, false};
  ASSERT_TRUE(
      gave(nearmost_collection_query(collection, &query, &selection, nullptr, table.out())));
  EXPECT_THAT(values_of<std::int64_t>(table, "$query"), ElementsAre(0, 0, 1, 1));
  EXPECT_THAT(values_of<std::int64_t>(table, "key"), ElementsAre(1, 3, 3, 1));
  EXPECT_THAT(values_of<float>(table, "$distance"), ElementsAre(1, 4, 0, 9));

  years[0] = 3000;
  ASSERT_TRUE(
      gave(nearmost_collection_query(collection, &query, &selection, nullptr, table.out())));
  EXPECT_THAT(values_of<std::int64_t>(table, "key"), ElementsAre());
}

TEST_F(CCollection, AFailedRowFailsTheCallButNotTheOtherRows) {
  years[2] = INT64_MAX;
  EXPECT_TRUE(rejects(write(NEARMOST_INSERT), "1 of 3 rows failed, first row 2, field 'year'"));
  EXPECT_EQ(count, 2);
  EXPECT_THAT(values_of<std::int64_t>(table, "row"), ElementsAre(2));
  EXPECT_TRUE(
      gave(nearmost_collection_write(collection, NEARMOST_INSERT, &documents, nullptr, nullptr),
           NEARMOST_ALREADY_EXISTS, "3 of 3"));
}

TEST_F(CCollection, AMalformedColumnFailsTheWholeCall) {
  offsets[2] = 1;
  EXPECT_TRUE(rejects(write(NEARMOST_INSERT), "column 'tags': the offsets fall"));
  columns[1].values = nullptr;
  EXPECT_TRUE(rejects(write(NEARMOST_INSERT), "column 'year': values is NULL"));
  columns[0].type = 99;
  EXPECT_TRUE(rejects(write(NEARMOST_INSERT), "99 is no nearmost_type"));
  EXPECT_EQ(table, nullptr);
  ASSERT_TRUE(gave(nearmost_collection_size(collection, &count)));
  EXPECT_EQ(count, 0);
}

TEST_F(CCollection, FieldsAreText) {
  ASSERT_TRUE(gave(nearmost_collection_add_field(collection, "s:sparse,dtype=fp16,nullable")));
  OwnedStrings fields;
  ASSERT_TRUE(gave(nearmost_collection_schema(collection, fields.out())));
  EXPECT_THAT(
      std::span(static_cast<nearmost_strings>(fields), 6),
      ElementsAre(StrEq("key:int64"), StrEq("year:int32,nullable,index=invert"),
                  StrEq("tags:string[]"),
                  StrEq("v:dense,dimension=2,dtype=fp32,metric=l2,index=flat"),
                  StrEq("s:sparse,dtype=fp16,nullable,metric=inner_product,index=flat"), nullptr));
  for (const auto& [field, reason] : {std::pair{"x", "NAME:TYPE"},
                                      {"x:text", "'text' is not a supported"},
                                      {"x:dense,nullable,dimension=two", "whole number"},
                                      {"x:int32,nullable,nullable", "twice"}}) {
    EXPECT_TRUE(rejects(nearmost_collection_add_field(collection, field), reason));
  }
}

}  // namespace
}  // namespace nearmost::test

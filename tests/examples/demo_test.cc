#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "strew/examples/demo/analysis.h"
#include "strew/examples/demo/edge_list.h"
#include "strew/tests/support/backends.h"

namespace strew::test {
namespace {

using Ids = std::vector<std::uint64_t>;
using namespace std::string_view_literals;

template <class Read>
std::string error_of(Read read) {
  try {
    read();
  } catch (const std::runtime_error& error) {
    return error.what();
  }
  return "no error";
}

TEST(EdgeList, ReadsCommonForms) {
  for (const char* const text : {
           "1,2\n30,4\n",
           "1;2\r\n30;4",
           "1\t2\r30\t4\r",
           "  1   2 \n\n \t\n30 4\n",
           "1 , 2\n30,\t4,\n,,\n",
           "\357\273\2771,2\n30,4\n",
           "# nodes: 4\n% more\nid_1,id_2\n1,2 # first\n30,4\n",
           "\"node a\",\"node b\"\n\"1\",\"2\"\n\"30\",\"4\"\n",
           "1 2 0,5\n30 4 {'weight': 3, 'kind': 'a;b'}\n",
           "1;2;0,5\n30;4;x y\n",
           "Id 1,Id 2\n1E+00,2\n30,4\n",
           "from node\tto node\n1\t2\n30\t4\n",
           "\tsource\ttarget\n0\t1\t2\n1\t30\t4\n",
           "\t1 2\n30 \t 4\t\n",
           "sep=;\na;b\n1;2\n30;4\n",
           "1.0,2.0\n3.000000000000000000e+01,4.000000000000000000e+00\n",
           ",Target,Source\n0,2,1\n1,4,30\n",
           "%%MatrixMarket matrix coordinate pattern general\n30 30 2\n1 2\n30 4\n",
       }) {
    EXPECT_EQ(demo::parse_edge_list(text, "f").ends, (Ids{1, 2, 30, 4})) << text;
  }
}

TEST(EdgeList, NamesTheLineOfAnythingElse) {
  for (const std::string_view line : {"7"sv,
                                      "7,"sv,
                                      ",7,8"sv,
                                      "7,,8"sv,
                                      "7\t\t8"sv,
                                      "\t7\t8"sv,
                                      "#N/A,8"sv,
                                      "7\t#REF!"sv,
                                      "1e3,2"sv,
                                      "a,b"sv,
                                      "-1,2"sv,
                                      "1.5,2"sv,
                                      "1,2x"sv,
                                      "1,234;5"sv,
                                      "1 234;5"sv,
                                      "1.000;5"sv,
                                      "1.23457E+11,5"sv,
                                      "18446744073709551616,1"sv,
                                      "\"1,2"sv,
                                      "1\0,\0002\0"sv}) {
    const std::string text = "# c\r\n1,2\r\n\r\n" + std::string(line) + "\r\n3,4\r\n";
    const std::string error = error_of([&] { demo::parse_edge_list(text, "f"); });
    EXPECT_EQ(error.substr(0, 11), "f, line 4: ") << line << " gave " << error;
  }
}

TEST(EdgeList, DoesNotMistakeABadFirstLineForAHeader) {
  for (const char* const text : {"1,x\n2,3\n", "-1,-2\n2,3\n", ",a,b\n0,2,3\n"}) {
    EXPECT_EQ(error_of([&] { demo::parse_edge_list(text, "f"); }).substr(0, 11), "f, line 1: ");
  }
}

TEST(EdgeList, TakesNoRowNumberForANode) {
  for (const char* const text : {
           "#,source,target\n0,1,2\n1,30,4\n",
           "#\tSource\tTarget\n0\t1\t2\n1\t30\t4\n",
           "# made by hand\n#id;src;dst\n0;1;2\n1;30;4\n",
           "# edge target source\n0 2 1\n1 4 30\n",
           "id,source_id,target_id\n0,1,2\n1,30,4\n",
           "Row #,ToNodeId,FromNodeId\n0,2,1\n1,4,30\n",
           "\"V1\" \"V2\"\n\"1\" 1 2\n\"2\" 30 4\n",
           "\"from\",\"to\",\"weight\"\n\"1\",1,2,7\n\"2\",30,4,7\n",
           "# edges from A to B\n# FromNodeId\tToNodeId\n1\t2\n30\t4\n",
           "user,item,rating\n1,2,5\n30,4,3\n",
           "u v w\n1 2 5\n30 4 3\n",
       }) {
    EXPECT_EQ(demo::parse_edge_list(text, "f").ends, (Ids{1, 2, 30, 4})) << text;
  }
}

TEST(EdgeList, LabelsChangeNoEdge) {
  for (const std::string label : {"#python", "%done", "New York", "C #", "a #b c", "5\" nail", "",
                                  "\"x\n7,8,9\n7 8 9\"", R"("a, ""b""; #c")", "\"#\r\n\""}) {
    for (const std::string delimiter : {",", ";", "\t", ", "}) {
      for (std::size_t place = 0; place < 3; ++place) {
        const auto row = [&](std::vector<std::string> fields, const std::string& inserted) {
          fields.insert(fields.begin() + place, inserted);
          return fields[0]
              .append(delimiter)
              .append(fields[1])
              .append(delimiter)
              .append(fields[2])
              .append("\n");
        };
        const std::string text = row({"source", "target"}, "label") + row({"1", "2"}, label) +
                                 "# a comment\n" + row({"30", "4"}, label);
        EXPECT_EQ(demo::parse_edge_list(text, "f").ends, (Ids{1, 2, 30, 4})) << text;
      }
    }
  }
  for (const char* const text : {
           "1,2,\"x\n7,8,9\"\n30,4,#y,\"z\n5,6,\"\n",
           "source target city\n1 2 New York\n30 4 #python\n",
           "city source target\nNew York 1 2\n#python 30 4\n",
           "source city target\n1 New York 2\n30 \"a \\\"b\\\" 7\" 4 # last\n",
       }) {
    EXPECT_EQ(demo::parse_edge_list(text, "f").ends, (Ids{1, 2, 30, 4})) << text;
  }
}

TEST(EdgeList, NamesTheDoubtWhereThereAreTwoReadings) {
  const std::pair<const char*, const char*> cases[] = {
      {"id,u,v\n0,1,2\n", "line 2: the column \"v\" may hold node ids too"},
      {"# id,u,v\n0,1,2\n", "line 2: the column \"v\" may hold node ids too"},
      {"#,u,v\n0,1,2\n", "line 1: the first column has no name"},
      {"# source target\n0 1 2\n", "line 1: the # may be a column's name"},
      {"id,source\n0,1\n", "line 1: the first column may number the rows"},
      {"id,src,dst\na,1,2\nb,3,4\nTotal,4,6\n", "line 4: this row holds the columns' totals"},
      {"src,dst,from,to\n1,2,3,4\n", "line 1: several columns"},
      {"V1 V2\n1 10 20\n", "line 2: there are more fields"},
      {"road source target\nRoute 66 1 2\n", "line 2: there are more fields"},
      {"name source target weight\n1 2 3\n", "line 2: there are fewer fields"},
      {"\"1\" 10 20\n", "line 1: the first field may be the row's name"},
      {"id,source,target\n0,1,2\n#1,3,4\n", "line 3: this may be a row or a comment"},
      {"1,2,\"a\nb\"\n3,4,\"c\n5,6,\"d\"\n", "line 3: a quote is not closed"},
  };
  for (const auto& doubt : cases) {
    const std::string error = error_of([&] { demo::parse_edge_list(doubt.first, "f"); });
    EXPECT_NE(error.find(doubt.second), std::string::npos) << doubt.first << " gave " << error;
  }
}

// As R writes a table without quotes: the column of row names has no place in the header.
TEST(EdgeList, RefusesRowsLongerThanANamingHeader) {
  EXPECT_EQ(error_of([] { demo::parse_edge_list("from to\n1 10 20\n", "f"); }).substr(0, 11),
            "f, line 2: ");
}

TEST(EdgeList, RefusesWhatHasNoEdges) {
  EXPECT_EQ(error_of([] { demo::parse_edge_list("a,b\n# none\n", "f"); }), "f has no edges");
  EXPECT_EQ(error_of([] { demo::read_edge_list("missing.csv"); }),
            "cannot read missing.csv: No such file or directory");
  EXPECT_EQ(error_of([] { demo::read_edge_list("."); }), "cannot read .: Is a directory");
}

using Demo = OnBackends<>;
INSTANTIATE_TEST_SUITE_P(All, Demo, testing::Combine(testing::ValuesIn(devices())), JoinedName());

void expect_all_match(const demo::Analysis& analysis) {
  ASSERT_EQ(analysis.measurements.size(), 4);
  for (const demo::Measurement& m : analysis.measurements)
    EXPECT_TRUE(m.matches_plain_loop) << m.op;
}

TEST_P(Demo, StarWithSparseIds) {
  const demo::Graph graph = demo::make_graph(
      demo::parse_edge_list("18446744073709551615 5\n18446744073709551615 900\n", "f").ends);
  EXPECT_EQ(graph.ids, (Ids{5, 900, UINT64_MAX}));
  const demo::Analysis analysis = demo::analyse(device(), graph);
  expect_all_match(analysis);
  EXPECT_EQ(analysis.degrees, (std::vector<std::int64_t>{1, 1, 2}));
  EXPECT_EQ(analysis.degree_counts, (std::vector<std::int64_t>{2, 1}));
  // The hub's rank solves h = 0.05 + 0.85 (1 - h), and 20 rounds come within 0.85^20 of it.
  EXPECT_NEAR(analysis.ranks[2], 0.9 / 1.85, 0.01);
  EXPECT_EQ(analysis.best_neighbour_ranks[0], analysis.ranks[2]);
}

TEST_P(Demo, GitHubFollowers) {
  const char* const folder = std::getenv("STREW_DATA");
  const auto path = std::filesystem::path(folder != nullptr ? folder : "") / "github_edges.csv";
  if (!std::filesystem::exists(path)) GTEST_SKIP() << "STREW_DATA has no github_edges.csv";
  const demo::Graph graph = demo::make_graph(demo::read_edge_list(path).ends);
  const demo::Analysis analysis = demo::analyse(device(), graph);
  expect_all_match(analysis);
  EXPECT_EQ(graph.ids.size(), 37700);
  EXPECT_EQ(graph.from.size(), 289003);
  EXPECT_EQ(*std::max_element(analysis.degrees.begin(), analysis.degrees.end()), 9458);
}

}  // namespace
}  // namespace strew::test

// Files of hosts that have columns. All samples are made up, in the layout of the real programs.
#include <gmock/gmock.h>

#include "base/error.hpp"
#include "base/host_range.hpp"
#include "base/text.hpp"
#include "config/host_list.hpp"
#include "support/property.hpp"

namespace gpusonde::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

std::string hosts_or_error(const std::string& text) {
  HostList list;
  try {
    list.add_file(text, "'f'");
  } catch (const UserError& error) {
    return error.what();
  }
  std::vector<std::string> names;
  for (const ListedHost& host : list.hosts()) names.push_back(host.name);
  return joined(names, " ");
}

void expect_two_hosts(const std::vector<std::string>& files) {
  for (const std::string& text : files) EXPECT_EQ(hosts_or_error(text), "gpu1 gpu2") << text;
}

TEST(HostTable, IsReadByItsHostColumn) {
  expect_two_hosts(
      {"host,rack,gpus\ngpu1,A3,8\ngpu2,A3,8\n", "Rack\tHost Name\nA 3\tgpu1\n\tgpu2\n",
       "Name;IP;HOSTNAME\nAda's desk;10.0.0.1;gpu1\n;;gpu2\n",
       "Our lab\nhost,shelf\ngpu1,left\ngpu2,right\n", "server,owner\ngpu1,ada\ngpu2,bob\n",
       "host,gpu0,rack\ngpu[1:2],A100,A3\n", "Host,gpu0\ngpu[1:2],A100\n",
       "node,gpu\ngpu1,A100\ngpu2,H100\n", "Name,Workstation\nalice,gpu1\nbob,gpu2\n",
       "Workstation\ngpu1\ngpu2\n", "host rack\ngpu1 A3\ngpu2\n",
       "| rack | host |\n|---|---|\n| A3 | gpu1 |\n| A3 | gpu2 |\n"});
}

TEST(HostTable, AsASpreadsheetSavesIt) {
  expect_two_hosts(
      {"\xEF\xBB\xBFsep=;\r\nRack;Host;\r\nA3;gpu1;\r\n;;\r\nA4;;\r\n;gpu2;\r\n",
       "H100 servers,,\nAs of 2026-12-25,,\n,,\nhost,rack,gpus\ngpu1,A3,8\ngpu2,,\nTotal,,8\n",
       "\"Note\",\"Host\"\n\"fan #3, \"\"loud\"\"\n# since\ngpu9\",\"gpu1\"\n19\" rack, gpu2 \n",
       "Serial #,Host,\n7,gpu1,loud\n8,gpu2,\n", "Host,# GPUs\ngpu1,8\ngpu2,8\n",
       "rack,hosts\nA3,\"gpu1, gpu2\"\n", "host,rack\ngpu1,A3\n# gpu9,A3\nhost,rack\ngpu2,A3\n"});
}

TEST(HostTable, OfOneColumnMayHaveATitle) {
  for (const std::string title : {"Hostname", "host", "\"Host name\"", "NAME", "Server", "Hosts:"})
    expect_two_hosts({title + "\ngpu1\n\"gpu2\"\n", "sep=;\n" + title + ";\ngpu1;\ngpu2;\n"});
  expect_two_hosts({"Hosts\ngpu1 gpu2\n", "hostname\n--------\ngpu1\ngpu2\n"});
}

TEST(HostTable, ANumberedTitleIsRefusedButANumberedHostIsNot) {
  const auto refusal = [&](const std::string& text) {
    try {
      HostList().add_file(text, "f");
      return std::string();
    } catch (const UserError& error) {
      return std::string(error.what());
    }
  };
  for (const std::string title : {"Cluster1", "Rack-3", "Lab2"})
    EXPECT_THAT(refusal(title + "\nGPU1\ngpu2\n"), HasSubstr("looks like a title"));
  for (const char* hosts : {"GPU1\ngpu2\n", "Lab1\nlab2\n", "Lab1\nlab2.example.org lab3\n",
                            "cluster1\ngpu1\n", "Lab1\n"})
    EXPECT_EQ(refusal(hosts), "") << hosts;
}

TEST(HostTable, AsSchedulersPrintIt) {
  const std::string sinfo =
      "PARTITION AVAIL  TIMELIMIT  NODES  STATE NODELIST\n"
      "gpu*         up   infinite      2   idle gpu[1-2]\n"
      "empty        up 1-00:00:00      0    n/a \n"
      "debug        up      30:00      1  down* gpu2\n";
  const std::string sinfo_by_node =
      "Fri Dec 25 03:00:00 2026\n"
      "NODELIST   NODES PARTITION       STATE CPUS    S:C:T REASON              \n"
      "gpu1           1      gpu*       idle~ 64     2:16:2 none                \n"
      "gpu2           1      gpu*       down# 64     2:16:2 Not responding      \n";
  const std::string sinfo_reasons =
      "REASON               USER      TIMESTAMP           NODELIST\n"
      "Not responding       slurm     2026-12-25T03:00:00 gpu1\n"
      "fan                  root      2026-12-25T03:00:00 gpu2\n";
  const std::string kubectl_wide =
      "NAME   STATUS                     ROLES    AGE   INTERNAL-IP   OS-IMAGE\n"
      "gpu1   Ready                      <none>   47m   10.0.0.1      Ubuntu 24.04.1 LTS\n"
      "gpu2   Ready,SchedulingDisabled   <none>   47m   10.0.0.2      Talos (v1.8.0)\n";
  expect_two_hosts({sinfo, sinfo_by_node, sinfo_reasons, kubectl_wide, "node/gpu1\nnode/gpu2\n"});
}

TEST(HostTable, ThatIsUnclearIsRefusedWithItsLineAndTheFix) {
  struct Case {
    std::string text;
    int line;
    std::string fix;
  };
  for (const Case& one : std::vector<Case>{
           {"gpu1,A3,8\n", 1, "cut -d',' -f1"},
           {"# id;box\n1;gpu1\n", 2, "cut -d';' -f2"},
           {"gpu1,A3\ngpu2,B1\n", 1, "cut -d',' -f1"},
           {"gpu1\ngpu2 lab\ngpu3 lab\n", 2, "awk '{print $1}'"},
           {"gpu1,host\ngpu2,vm\ngpu3,vm\n", 2, "a line of its own"},
           {"gpu1,10.0.0.1\ngpu2,10.0.0.2\n", 1, "cut -d',' -f1"},
           {"127.0.0.1\tlocalhost\n10.0.0.1 gpu1.lab gpu1\n::1 ip6-localhost\n", 1, "/etc/hosts"},
           {"10.0.0.1 gpu1.lab gpu1\n", 1, "/etc/hosts"},
           {"gpu1   Ready   worker   47m   v1.32.2\n", 1, "kubectl get nodes -o name"},
           {"gpu* up infinite 2 idle gpu[1-2]\n", 1, "sinfo -h -o %N"},
           {"gpu1 idle\n", 1, "sinfo -h -o %N"},
           {"gpu1\n[gpus]\ngpu[01:04]\n", 2, "ansible-inventory --list"},
           {"---\nall:\n  hosts:\n", 1, "ansible-inventory --list"},
           {"Box,Rack\ngpu1,left\n", 1, "'host'"},
           {"Our lab\ngpu1\n", 1, "Put #"},
           {"Host List\ngpu1 gpu2\n", 1, "Put #"},
           {"Host gpu1\n  User me\n", 1, "Put #"},
           {"gpu1,rack1\n", 1, "cut -d',' -f1"},
           {"node,shelf\ngpu1,left\ngpu2,right\n", 1, "'host'"},
           {"Host list\ngpu1 gpu2\n", 1, "Put #"},
           {"Hosts in rack A\ngpu1 gpu2\n", 1, "Put #"},
           {"Server\nGPU1\n", 1, "Put #"},
           {"host,Host\ngpu1,gpu2\n", 1, "Rename"},
           {"host,note\ngpu1,\"fan\ngpu2,\n", 2, "Close it"},
           {"note,host\nfan, loud,gpu1\n", 2, "Quote"},
           {"note,host\nfan,gpu1\ngpu2\n", 3, "Complete it"},
           {"name,rack\nAda Lovelace,A3\n", 2, "'hostname'"},
           {"node,rack\n1,A3\n", 2, "'hostname'"},
           {"Owner      Host   Notes\nAda Byron  gpu01\n", 2, "'gpu01' or 'Byron'"},
           {"Model\t\tHost\tRack\nA100-SXM4\tgpu2\tB\n", 2, "Put exactly one tab between"},
           {"Node,FQDN\ngpu1,gpu1.lab\ngpu2,\n", 3, "Fill that in"},
           {"Asset,Host\n#101,gpu1\n", 2, "a space after"},
           {"host,note\ngpu1,\"27 inch\ngpu2,x\ngpu3,\"y\n", 2, "Close it"},
           {"gpu-a.lab\nServer,Owner\ngpu3,x\n", 1, "above a table"},
           {"H100 servers\ngpu1\n", 1, "Put #"},
           {"gpu1\nRack B\ngpu2\n", 2, "Put #"},
           {"RACK  HOST\nfar left gpu1\n", 2, "Align"}}) {
    EXPECT_THAT(hosts_or_error(one.text),
                testing::AllOf(StartsWith("At line " + std::to_string(one.line) + " of 'f': "),
                               HasSubstr(one.fix)))
        << one.text;
  }
}

TEST(HostTable, IsNotSeenInAPlainList) {
  for (const std::string text :
       {"server\ngpu1\n", "node gpu1\nserver gpu2\n", "server,backup\nalpha,beta\n",
        "alpha\nhost\nname\n", "host,gpu1,gpu2\n", "101 102\n103\n", "10.0.0.1 gpu1\n",
        "10.0.0.1\t10.0.0.2\n10.0.0.3\tgpu1\n", "gpu1,cpu1\ngpu2,cpu2\n", "Alice Bob\nCarol\n",
        "ws01 login\nws02 storage\n", "A1 B1\nA2 B2\n", "inventory\ndown\n",
        "server status\ngpu1 gpu2\n", "gpu1 10.0.0.5\n10.0.0.6 gpu2\n", "node-s\nnode-n\n",
        "Zeus hera apollo\n", "head N1 N2 N3\n", "cluster,node,gpu1\nws1,ws2,ws3\n"}) {
    EXPECT_EQ(hosts_or_error(text), joined(split(text, ", \t\n"), " "));
  }
  EXPECT_EQ(hosts_or_error("alpha # old; host\nserver,beta # left, rack\nx\n"),
            "alpha server beta x");
  EXPECT_EQ(hosts_or_error("login1 gpu[1-2]\nlogin2 gpu[1-2]\n"), "login1 gpu1 gpu2 login2");
  EXPECT_EQ(hosts_or_error("head gpu1 gpu2\nlogin gpu2 gpu3\n"), "head gpu1 gpu2 login gpu3");
  EXPECT_EQ(hosts_or_error("head,rack[1-2]n1\n"), "head rack1n1 rack2n1");
  EXPECT_EQ(hosts_or_error("gpu1 gpu2 login\ngpu3 gpu4 login\n"), "gpu1 gpu2 login gpu3 gpu4");
}

std::string any_of(const std::vector<std::string>& choices) {
  return choices[below(choices.size())];
}

TEST(HostTable, OfAnyShapeGivesItsHostsAndNothingElse) {
  EXPECT_TRUE(holds([] {
    const std::string separator = any_of({",", ";", "\t"});
    const std::string end = any_of({"", separator}) + any_of({"\n", "\r\n", "\r"});
    const size_t columns = 2 + below(4);
    const size_t host_column = below(columns);
    const auto row = [&](const std::string& host, const std::vector<std::string>& others) {
      std::vector<std::string> cells(columns);
      for (std::string& cell : cells) cell = any_of(others);
      cells[host_column] = any_of({host, '"' + host + '"', " " + host + " "});
      return joined(cells, separator) + end;
    };
    std::string text = any_of({"", "\xEF\xBB\xBF", "Our lab" + end, "# note" + end + end}) +
                       row(any_of({"host", "HOST", "Host Name", "fqdn"}), {"rack", "Größe", "IP"});
    std::vector<std::string> hosts;
    for (size_t count = 1 + below(6); hosts.size() < count;) {
      hosts.push_back("gpu" + std::to_string(hosts.size()));
      text += row(hosts.back(), {"", "8", "A 3", "gpu99", "\"a,;\t\"\"b\"\"\n\n#c\"", "19\""});
    }
    RC_ASSERT(hosts_or_error(text) == joined(hosts, " "));
  }));
}

TEST(HostTable, LeavesEveryPlainListOfDistinctHostsAsItIs) {
  EXPECT_TRUE(holds([] {
    std::string text;
    std::vector<std::string> hosts;
    for (size_t i = 1 + below(12); i > 0; --i) {
      const std::string number = std::to_string(i);
      const std::string item = any_of({"gpu" + number, "WS" + number + ".lab", "node" + number,
                                       "r" + number + "n[01-02,7]", "server-" + number});
      for (const std::string& host : expand_hosts(item)) hosts.push_back(host);
      text += any_of({item, "me@" + item + ":22"}) +
              any_of({" ", ",", ", ", "\t", "\n", ",\r\n", " # host,rack\n"});
    }
    RC_ASSERT(hosts_or_error(text) == joined(hosts, " "));
  }));
}

TEST(HostTable, ThatIsDamagedGivesHostsOrNamesALine) {
  EXPECT_TRUE(holds([] {
    const std::string text = damaged(
        any_of({"Lab\nrack;Host\n\"A\n3\";gpu[1:4]\nB;db-[a:c]\n",
                "STATE NODELIST\nidle  gpu[1-2]\nn/a\n", "\"Host\"\ngpu1 A3\n10.0.0.1 gpu2\n"}));
    HostList list;
    try {
      list.add_file(text, "'f'");
    } catch (const UserError& error) {
      RC_ASSERT(std::string(error.what()).find("'f'") != std::string::npos);
      RC_ASSERT(printable(error.what(), 5000) == error.what());
    }
    for (const ListedHost& host : list.hosts()) RC_ASSERT(is_host_name(host.name));
  }));
}

}  // namespace
}  // namespace gpusonde::test

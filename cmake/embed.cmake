# cmake -DOUTPUT=assets.cpp -DFILES=a|b -P embed.cmake: writes the definition of server/http/assets.hpp.
string(REPLACE "|" ";" files "${FILES}")
set(entries "")
foreach(path IN LISTS files)
  cmake_path(GET path FILENAME name)
  file(SIZE ${path} size)
  file(READ ${path} hex HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
  string(APPEND entries "    {\"${name}\", {\"${escaped}\", ${size}}},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"server/http/assets.hpp\"
#pragma GCC diagnostic ignored \"-Woverlength-strings\"
std::span<const gpusonde::server::Asset> gpusonde::server::assets() {
  static constexpr Asset kAssets[]{\n${entries}  };
  return kAssets;
}
")

// Debian 13's libelf.a calls these two functions and does not contain them. They manage the cache
// of elf_getdata_rawchunk(), which stays empty: a program that calls that function fails to link,
// for lack of eu_tsearch(). They are weak, so that a complete archive replaces them.
extern "C" {
[[gnu::weak]] void eu_search_tree_init(void* /*tree*/) {}
[[gnu::weak]] void eu_search_tree_fini(void* /*tree*/, void (* /*free_node*/)(void*)) {}
}

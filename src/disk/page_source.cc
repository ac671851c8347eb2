#include "disk/page_source.h"

#include "io/readers.h"

namespace nearmost {

DiskFile open_disk_file(std::shared_ptr<const Container> container, bool may_map,
                        const OpenOptions& options) {
  const auto pages = std::make_shared<PageSource>(PageSource{container->input()});
  const auto* origin = dynamic_cast<const LocalOrigin*>(&pages->input->reader());
  if (origin != nullptr && (options.direct_io || !may_map || !pages->input->in_place())) {
    // Two descriptors, since only pages suit direct reads.
    std::optional<File> for_pages = origin->reopen();
    std::optional<File> for_rest = origin->reopen();
    if (for_pages && for_rest) {
      pages->file.emplace(std::move(*for_pages)).prepare_for_scattered_reads(options.direct_io);
      pages->input = std::make_shared<const Input>(reader_of(std::move(*for_rest)));
      container = std::make_shared<const Container>(
          pages->input, pages->input->fetch(Extent{0, kFileHeaderBytes}).bytes);
    }
  }
  if (pages->input->in_place()) {
    pages->is_mapped_file = origin != nullptr;
  } else {
    pages->cache =
        options.shared_sectors ? options.shared_sectors : sector_cache(options.max_buffer_size);
  }
  return {std::move(container), pages};
}

std::shared_ptr<const PageSource> source_of(const Spool& pages) {
  if (const std::optional<File>& file = pages.file()) {
    // Unlike a map, reads leave the process's memory as it was. The page cache holds the file.
    return std::make_shared<PageSource>(
        PageSource{.input = std::make_shared<const Input>(reader_of(file->duplicate())),
                   .file = file->duplicate(),
                   .cache = std::make_shared<SectorCache>(0)});
  }
  const auto [bytes, owner] = pages.contents();
  return std::make_shared<PageSource>(
      PageSource{std::make_shared<const Input>(memory_reader(bytes, owner))});
}

}  // namespace nearmost

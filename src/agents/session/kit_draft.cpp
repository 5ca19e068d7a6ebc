#include "agents/session/kit_draft.hpp"

#include <algorithm>

#include "base/glob.hpp"
#include "base/text.hpp"
#include "base/tree.hpp"
#include "sandbox/spec.hpp"
#include "setup/recipe.hpp"

namespace thermite::agents {
namespace {

constexpr std::size_t kMostDraftBytes = 256 * kKiB;
constexpr std::size_t kMostFiles = 50;

fs::path kept_folder(const fs::path& data, Id campaign) { return data / "drafts" / std::to_string(campaign); }

KitFiles read_files(const fs::path& folder, std::string_view left_out = {}) {
  KitFiles files;
  std::size_t bytes = 0;
  walk_tree(folder, [&](const std::string& path, const struct stat& info) {
    if (S_ISDIR(info.st_mode))
      return path != left_out && !path.ends_with(".git") && !path.ends_with("__pycache__");
    std::optional<std::string> text = read_beneath(folder, path, kMostDraftBytes + 1);
    // The owner must be able to read all that they confirm.
    if (!text || printable(*text) != *text || one_line(path) != path)
      throw BadInput("{} is not a plain text file; remove it", in_quotes(path));
    bytes += text->size();
    if (bytes > kMostDraftBytes || files.size() == kMostFiles)
      throw BadInput("a draft may have 50 files and 256 KiB; generate its inputs");
    files[path] = std::move(*text);
    return true;
  });
  return files;
}

void write_files(const KitFiles& files, const fs::path& folder) {
  for (const auto& [path, text] : files)
    write_file(folder / path, text, text.starts_with("#!") ? 0755 : 0644);
}

KitFiles checked_draft(const SessionContext& context) {
  KitFiles files = read_files(context.folder / "draft");
  if (!files.contains(kit::kManifestName)) throw BadInput("there is no /draft/{}", kit::kManifestName);
  for (const auto& [path, text] : files) {
    if (any_glob_matches({"cases/", "private/cases/"}, path))
      throw BadInput("cases/ is for the owner's real inputs; put {} elsewhere", in_quotes(path));
  }
  const kit::Manifest draft = kit::parse_manifest(files.at(kit::kManifestName), kit::kManifestName);
  if (draft.measure.run.run == setup::kUnknownCommand)
    throw BadInput("measure.run must be the command to measure");
  const kit::Manifest& guess = context.manifest();
  const auto is_new = [&](const kit::Mount& mount) {
    // A relative path would lead elsewhere from here, and a draft's commands could print what is private.
    const auto is_same = [&](const kit::Mount& known) {
      return known.path == mount.path && !known.is_private;
    };
    return !(mount.path.is_absolute() || mount.path.native().starts_with("~/")) ||
           std::ranges::none_of(guess.mounts, is_same);
  };
  if (draft.source.repo != guess.source.repo || draft.source.ref != guess.source.ref ||
      std::ranges::any_of(draft.mounts, is_new))
    throw BadInput("source.repo and source.ref must stay as they were, and only the owner can add a mount");
  if (draft.toolchain != guess.toolchain || draft.source.generated != guess.source.generated)
    throw BadInput(
        "[toolchain] and source.generated must stay as they were, since only the owner can give more of this "
        "machine");
  return files;
}

}  // namespace

fs::path prepare_draft(const SessionContext& context) {
  fs::path folder = context.folder / "draft";
  write_files(read_files(context.order.job.kit.public_folder(), setup::kCasesFolder), folder);
  sandbox::hand_to_sandbox(folder);
  return folder;
}

judge::Job job_for_draft(const SessionContext& context) {
  const ScratchFolder copy(context.folder);
  write_files(checked_draft(context), copy.path() / "kit");
  judge::Job job = context.order.job;
  // A draft's commands could print what is held out, so the open cases stand in for that.
  if (const fs::path cases = job.kit.public_folder() / setup::kCasesFolder; fs::exists(cases)) {
    for (const fs::path& folder : {copy.path() / "kit", copy.path() / "kit" / kit::kPrivateFolder}) {
      fs::create_directories(folder);
      fs::copy(cases, folder / setup::kCasesFolder,
               fs::copy_options::recursive | fs::copy_options::copy_symlinks);
    }
  }
  job.kit = kit::PinnedKit::pin(copy.path() / "kit", context.folder / "pinned" / "kits",
                                &context.order.job.kit.toolchain());
  job.purpose = judge::Purpose::calibrate;
  job.sampling_seconds = 1;
  return job;
}

void keep_draft(const SessionContext& context) {
  const KitFiles files = checked_draft(context);
  const fs::path folder = kept_folder(context.daemon.data, context.order.session.campaign);
  remove_tree(folder);
  write_files(files, folder);
}

KitFiles read_draft(const fs::path& data, Id campaign) {
  return fs::exists(kept_folder(data, campaign)) ? read_files(kept_folder(data, campaign)) : KitFiles();
}

}  // namespace thermite::agents

//! Reads the parts of a session file's path.

use crate::formats::Environment;

use crate::json::lossy;
use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf, is_separator};

// Discovery asks every format about every file, so these take a path apart as little as they can.

const COMPRESSED: [&str; 3] = ["gz", "zst", "zstd"];

/// The path less a compression suffix, under which a log stays the same log.
pub fn uncompressed_name(path: &Path) -> PathBuf {
    let is_suffix = |suffix: &OsStr| COMPRESSED.iter().any(|known| suffix.eq_ignore_ascii_case(known));
    if path.extension().is_some_and(is_suffix) { path.with_extension("") } else { path.to_owned() }
}

/// The path from the root, which has the same folders however it was typed. Links stay links.
pub fn full(path: &Path) -> PathBuf {
    let mut full = PathBuf::new();
    for part in std::path::absolute(path).as_deref().unwrap_or(path).components() {
        // What lies above a link is what lies above its target.
        if part == Component::ParentDir && full.is_symlink() {
            full = full.canonicalize().unwrap_or(full);
        }
        if part != Component::ParentDir || !full.pop() {
            full.push(part);
        }
    }
    full
}

/// The file's name less this extension, in any case, and any compression suffix.
pub fn stem(path: &Path, extension: &str) -> Option<String> {
    fn without<'n>(extension: &str, name: &'n [u8]) -> Option<&'n [u8]> {
        let (rest, own) = name.split_at(name.len().checked_sub(extension.len())?);
        rest.strip_suffix(b".")
            .filter(|stem| !stem.is_empty() && own.eq_ignore_ascii_case(extension.as_bytes()))
    }
    let name = path.as_os_str().as_encoded_bytes().rsplit(|&byte| is_separator(byte.into())).next()?;
    let name = COMPRESSED.iter().find_map(|suffix| without(suffix, name)).unwrap_or(name);
    without(extension, name).map(|stem| lossy(stem).into_owned())
}

/// Whether this is `conversations.json` or one of its numbered shards.
pub fn is_conversations_file(path: &Path) -> bool {
    let is_numbering = |c: char| c == '-' || c.is_ascii_digit();
    stem(path, "json")
        .is_some_and(|stem| stem.trim_end_matches(is_numbering).eq_ignore_ascii_case("conversations"))
}

/// The name of a folder above the file: 1 is the one that holds it.
pub fn folder(path: &Path, levels_up: usize) -> Option<String> {
    let Component::Normal(name) = path.components().nth_back(levels_up)? else { return None };
    Some(lossy(name.as_encoded_bytes()).into_owned())
}

/// How many levels above the file the nearest folder of this name is.
pub fn levels_up_to(path: &Path, name: &str) -> Option<usize> {
    memchr::memmem::find(path.as_os_str().as_encoded_bytes(), name.as_bytes())?;
    Some(1 + path.iter().rev().skip(1).position(|folder| folder == name)?)
}

/// The path that a `file:` URI names. Any other text is taken as it is.
pub fn from_uri(uri: &str) -> String {
    let Some(path) = uri.strip_prefix("file://") else { return uri.to_owned() };
    let path = percent_encoding::percent_decode_str(path).decode_utf8_lossy();
    let has_drive = matches!(path.as_bytes(), [b'/', letter, b':', ..] if letter.is_ascii_alphabetic());
    path[usize::from(has_drive)..].to_owned()
}

/// The `User` folder of VS Code and of each of its common forks.
pub fn editor_user_folders(env: &Environment) -> Vec<PathBuf> {
    let settings = match std::env::consts::OS {
        "macos" => env.home.join("Library/Application Support"),
        "windows" => env.var_or_home("APPDATA", "AppData/Roaming"),
        _ => env.var_or_home("XDG_CONFIG_HOME", ".config"),
    };
    let editors =
        ["Code", "Code - Insiders", "VSCodium", "Cursor", "Windsurf"].map(|editor| settings.join(editor));
    let remote = env.home.join(".vscode-server/data");
    editors.into_iter().chain([remote]).map(|editor| editor.join("User")).collect()
}

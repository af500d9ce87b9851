//! 64-bit digests, which stand for ids and texts so that memory does not follow their length.
//!
//! Cursor state stores them, so the function must never change.

use serde::{Deserialize, Serialize};
use std::collections::hash_map::Iter;
use std::iter::Chain;
use xxhash_rust::xxh3::xxh3_64_with_seed;

pub type Digest = u64;
pub type DigestSet = foldhash::HashSet<Digest>;
pub type DigestMap<V> = foldhash::HashMap<Digest, V>;

pub fn digest(bytes: impl AsRef<[u8]>) -> Digest {
    extend(0, bytes)
}

/// The digest of `bytes` within the scope of an earlier digest.
pub fn extend(scope: Digest, bytes: impl AsRef<[u8]>) -> Digest {
    xxh3_64_with_seed(bytes.as_ref(), scope)
}

/// A map that is added to with nearly every record of a log.
///
/// The log streams through the processor's cache and pushes a large table out of it, so each insert
/// would wait for memory. New entries are gathered in a small table, and wait together.
#[derive(Debug, Deserialize)]
#[serde(from = "DigestMap<V>")]
pub struct BusyMap<V> {
    recent: DigestMap<V>,
    settled: DigestMap<V>,
}

impl<V: Copy> BusyMap<V> {
    const MAX_RECENT: usize = 448;

    pub fn get(&self, key: Digest) -> Option<V> {
        self.recent.get(&key).or_else(|| self.settled.get(&key)).copied()
    }

    pub fn insert(&mut self, key: Digest, value: V) {
        if self.recent.len() == Self::MAX_RECENT {
            self.settled.extend(self.recent.drain());
        }
        self.recent.insert(key, value);
    }
}

/// Each entry, and after it any that has replaced it.
impl<'a, V> IntoIterator for &'a BusyMap<V> {
    type Item = (&'a Digest, &'a V);
    type IntoIter = Chain<Iter<'a, Digest, V>, Iter<'a, Digest, V>>;

    fn into_iter(self) -> Self::IntoIter {
        self.settled.iter().chain(&self.recent)
    }
}

impl<V> Default for BusyMap<V> {
    fn default() -> Self {
        DigestMap::default().into()
    }
}

impl<V> From<DigestMap<V>> for BusyMap<V> {
    fn from(settled: DigestMap<V>) -> Self {
        Self { recent: DigestMap::default(), settled }
    }
}

impl<V: Serialize> Serialize for BusyMap<V> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self)
    }
}

/// Stores a collection of digests as one base64 string, which loads many times faster than a list.
pub mod packed {
    use super::Digest;
    use base64::prelude::{BASE64_STANDARD, Engine};
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    pub fn serialize<'a, S: Serializer>(
        digests: impl IntoIterator<Item = &'a Digest>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        pack(digests.into_iter().copied(), serializer)
    }

    pub(super) fn pack<S: Serializer>(
        words: impl Iterator<Item = u64>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        let words: Vec<_> = words.map(u64::to_le_bytes).collect();
        serializer.serialize_str(&BASE64_STANDARD.encode(words.as_flattened()))
    }

    pub fn deserialize<'de, C: FromIterator<Digest>, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<C, D::Error> {
        let bytes = BASE64_STANDARD.decode(<&str>::deserialize(deserializer)?).map_err(D::Error::custom)?;
        Ok(bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect())
    }
}

/// As [`packed`], for a map from digests to numbers.
pub mod packed_pairs {
    use super::{Digest, DigestMap, packed};
    use serde::{Deserializer, Serializer, de::Error};

    pub fn serialize<'a, V: Copy + Into<u64> + 'a, S: Serializer>(
        map: impl IntoIterator<Item = (&'a Digest, &'a V)>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        packed::pack(map.into_iter().flat_map(|(key, value)| [*key, (*value).into()]), serializer)
    }

    pub fn deserialize<'de, V: TryFrom<u64>, M: From<DigestMap<V>>, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<M, D::Error> {
        let words: Vec<_> = packed::deserialize(deserializer)?;
        let mut map = DigestMap::with_capacity_and_hasher(words.len() / 2, Default::default());
        for &[key, value] in words.as_chunks().0 {
            map.insert(key, V::try_from(value).map_err(|_| D::Error::custom("a number is out of range"))?);
        }
        Ok(map.into())
    }
}

//! 64-bit digests, which stand for ids and texts so that memory does not follow their length.
//!
//! Cursor state stores them, so the function must never change.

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
    use super::{DigestMap, packed};
    use serde::{Deserializer, Serializer, de::Error};

    pub fn serialize<V: Copy + Into<u64>, S: Serializer>(
        map: &DigestMap<V>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        packed::pack(map.iter().flat_map(|(key, value)| [*key, (*value).into()]), serializer)
    }

    pub fn deserialize<'de, V: TryFrom<u64>, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<DigestMap<V>, D::Error> {
        let words: Vec<_> = packed::deserialize(deserializer)?;
        let mut map = DigestMap::with_capacity_and_hasher(words.len() / 2, Default::default());
        for &[key, value] in words.as_chunks().0 {
            map.insert(key, V::try_from(value).map_err(|_| D::Error::custom("a number is out of range"))?);
        }
        Ok(map)
    }
}

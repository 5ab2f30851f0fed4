//! Values that pass through the client and must come back unchanged, from the same caller.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use kordon_policy::Principal;
use kordon_store::Keys;

const TAG_CHARS: usize = 22;

pub(crate) struct Sealer([u8; 32]);

impl Sealer {
    pub(crate) fn new(keys: &Keys) -> Self {
        Self(keys.derive("kordon sealed values"))
    }

    /// Binds `value` to its owner and to `context`. The value stays readable.
    pub(crate) fn seal(&self, owner: &Principal, context: &[&str], value: &str) -> String {
        let mut hasher = blake3::Hasher::new_keyed(&self.0);
        for part in [&*owner.identity, &owner.client, value].iter().chain(context) {
            hasher.update(&(part.len() as u64).to_le_bytes()).update(part.as_bytes());
        }
        let mut tag = BASE64.encode(hasher.finalize().as_bytes());
        tag.truncate(TAG_CHARS);
        format!("{tag}.{value}")
    }

    pub(crate) fn open<'a>(
        &self,
        owner: &Principal,
        context: &[&str],
        sealed: &'a str,
    ) -> Option<&'a str> {
        let (_, sealed) = crate::errands::split_address(sealed);
        let value = sealed.get(TAG_CHARS + 1..)?;
        // Hashes compare in constant time.
        let expected = blake3::hash(self.seal(owner, context, value).as_bytes());
        (blake3::hash(sealed.as_bytes()) == expected).then_some(value)
    }
}

impl std::fmt::Debug for Sealer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Sealer")
    }
}

//! The one secret from which all of Kordon's keys derive.

use std::io::{self, ErrorKind, Write};
use std::path::Path;

use aws_lc_rs::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use aws_lc_rs::signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey};
use base64::prelude::{BASE64_STANDARD, Engine};

use crate::{At, Result};

const FORMAT: &str = "kordon-key-1 ";

pub struct Keys {
    secret: [u8; 32],
    signer: Ed25519KeyPair,
}

/// # Panics
/// If the operating system has no randomness to give, when nothing could be done safely.
#[expect(clippy::expect_used, reason = "see above")]
pub fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the operating system gives no randomness");
    bytes
}

impl Keys {
    pub(crate) fn load_or_create(path: &Path) -> Result<Self> {
        if !path.exists() {
            create(path).at(path)?;
        }
        let text = std::fs::read_to_string(path).at(path)?;
        Self::parse(&text).ok_or_else(|| io::Error::other("this is not a Kordon key")).at(path)
    }

    /// A key for one purpose, which tells nothing about the others.
    pub fn derive(&self, purpose: &'static str) -> [u8; 32] {
        blake3::derive_key(purpose, &self.secret)
    }

    /// The Ed25519 key that checks the journals' checkpoints, in hex.
    pub fn public_key(&self) -> String {
        hex::encode(self.signer.public_key())
    }

    /// A random nonce, then the AES-256-GCM ciphertext, in base64.
    pub(crate) fn encrypt(&self, text: &[u8]) -> Option<String> {
        let (nonce, mut sealed) = (random::<NONCE_LEN>(), text.to_vec());
        self.cipher()?
            .seal_in_place_append_tag(
                Nonce::assume_unique_for_key(nonce),
                Aad::empty(),
                &mut sealed,
            )
            .ok()?;
        Some(BASE64_STANDARD.encode([&nonce, &*sealed].concat()))
    }

    pub(crate) fn decrypt(&self, text: &str) -> Option<Vec<u8>> {
        let mut bytes = BASE64_STANDARD.decode(text).ok()?;
        let (nonce, sealed) = bytes.split_first_chunk_mut()?;
        Some(
            self.cipher()?
                .open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::empty(), sealed)
                .ok()?
                .to_vec(),
        )
    }

    fn cipher(&self) -> Option<LessSafeKey> {
        Some(LessSafeKey::new(
            UnboundKey::new(&AES_256_GCM, &self.derive("kordon stored secrets")).ok()?,
        ))
    }

    pub(crate) fn sign(&self, message: &[u8]) -> String {
        hex::encode(self.signer.sign(message))
    }

    pub(crate) fn has_signed(&self, message: &[u8], signature: &str) -> bool {
        let key = UnparsedPublicKey::new(&ED25519, self.signer.public_key());
        hex::decode(signature).is_ok_and(|signature| key.verify(message, &signature).is_ok())
    }

    fn parse(text: &str) -> Option<Self> {
        let secret: [u8; 32] = hex::FromHex::from_hex(text.strip_prefix(FORMAT)?.trim()).ok()?;
        let seed = blake3::derive_key("kordon audit checkpoints", &secret);
        Some(Self { secret, signer: Ed25519KeyPair::from_seed_unchecked(&seed).ok()? })
    }
}

impl std::fmt::Debug for Keys {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Keys").finish_non_exhaustive()
    }
}

/// Of several processes that start at once, one wins and all read its key.
fn create(path: &Path) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    writeln!(file, "{FORMAT}{}", hex::encode(random::<32>()))?;
    file.as_file().sync_all()?;
    match file.persist_noclobber(path) {
        Err(error) if error.error.kind() != ErrorKind::AlreadyExists => Err(error.error),
        _ => Ok(()),
    }
}

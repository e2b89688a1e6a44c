//! RFC 8291: a message that the push service carries but cannot read.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use hub_core::{Result, err};
use ring::error::Unspecified;
use ring::{aead, agreement, hkdf};
use serde::{Deserialize, Serialize};

const RECORD_SIZE: u32 = 4096;
const LAST_RECORD: u8 = 2;

/// Both in base64url.
#[derive(Clone, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
#[schema(as = PushKeys)]
pub struct Keys {
    p256dh: String,
    auth: String,
}

struct Receiver {
    public_key: Vec<u8>,
    auth: [u8; 16],
}

impl Receiver {
    fn of(keys: &Keys) -> Result<Self, Unspecified> {
        let decode =
            |text: &str| BASE64_URL_SAFE_NO_PAD.decode(text.trim_end_matches('=')).map_err(|_| Unspecified);
        Ok(Self { public_key: decode(&keys.p256dh)?, auth: decode(&keys.auth)?[..].try_into()? })
    }
}

pub fn encrypt(keys: &Keys, plain: &[u8]) -> Result<Vec<u8>> {
    let sealed = Receiver::of(keys).and_then(|receiver| {
        let ours = agreement::EphemeralPrivateKey::generate(
            &agreement::ECDH_P256,
            &ring::rand::SystemRandom::new(),
        )?;
        let (sender, theirs) = (
            ours.compute_public_key()?,
            agreement::UnparsedPublicKey::new(&agreement::ECDH_P256, &receiver.public_key),
        );
        agreement::agree_ephemeral(ours, &theirs, |shared| {
            seal(&receiver, sender.as_ref(), shared, rand::random(), plain)
        })?
    });
    sealed
        .map_err(|_| err!(Invalid, "a subscription's keys are a P-256 point and 16 bytes, both in base64url"))
}

/// One `aes128gcm` record, behind the header from which the receiver derives the same key.
fn seal(
    receiver: &Receiver,
    sender: &[u8],
    shared: &[u8],
    salt: [u8; 16],
    plain: &[u8],
) -> Result<Vec<u8>, Unspecified> {
    let material: [u8; 32] =
        derive(&receiver.auth, shared, &[b"WebPush: info\0", &receiver.public_key, sender])?;
    let key: [u8; 16] = derive(&salt, &material, &[b"Content-Encoding: aes128gcm\0"])?;
    let nonce =
        aead::Nonce::assume_unique_for_key(derive(&salt, &material, &[b"Content-Encoding: nonce\0"])?);

    let mut record = [plain, &[LAST_RECORD]].concat();
    let key = aead::LessSafeKey::new(aead::UnboundKey::new(&aead::AES_128_GCM, &key)?);
    key.seal_in_place_append_tag(nonce, aead::Aad::empty(), &mut record)?;
    Ok([&salt[..], &RECORD_SIZE.to_be_bytes(), &[sender.len() as u8], sender, &record].concat())
}

fn derive<const BYTES: usize>(
    salt: &[u8],
    secret: &[u8],
    info: &[&[u8]],
) -> Result<[u8; BYTES], Unspecified> {
    struct Length(usize);

    impl hkdf::KeyType for Length {
        fn len(&self) -> usize {
            self.0
        }
    }

    let mut derived = [0; BYTES];
    hkdf::Salt::new(hkdf::HKDF_SHA256, salt)
        .extract(secret)
        .expand(info, Length(BYTES))?
        .fill(&mut derived)?;
    Ok(derived)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// ring takes no given private key for an agreement, so this starts from the example's shared secret.
    #[test]
    fn the_example_of_rfc_8291_comes_out_byte_for_byte() {
        let bytes = |text: &str| BASE64_URL_SAFE_NO_PAD.decode(text).unwrap();
        let keys = Keys {
            p256dh: "BCVxsr7N_eNgVRqvHtD0zTZsEc6-VV-JvLexhqUzORcxaOzi6-AYWXvTBHm4bjyPjs7Vd8pZGH6SRpkNtoIAiw4"
                .into(),
            auth: "BTBZMqHH6r4Tts7J_aSIgg".into(),
        };
        let sealed = seal(
            &Receiver::of(&keys).unwrap(),
            &bytes("BP4z9KsN6nGRTbVYI_c7VJSPQTBtkgcy27mlmlMoZIIgDll6e3vCYLocInmYWAmS6TlzAC8wEqKK6PBru3jl7A8"),
            &bytes("kyrL1jIIOHEzg3sM2ZWRHDRB62YACZhhSlknJ672kSs"),
            bytes("DGv6ra1nlYgDCS1FRnbzlw").try_into().unwrap(),
            b"When I grow up, I want to be a watermelon",
        );
        let expected = "DGv6ra1nlYgDCS1FRnbzlwAAEABBBP4z9KsN6nGRTbVYI_c7VJSPQTBtkgcy27mlmlMoZIIgDll6e3vCYLocInmYWAmS\
            6TlzAC8wEqKK6PBru3jl7A_yl95bQpu6cVPTpK4Mqgkf1CXztLVBSt2Ks3oZwbuwXPXLWyouBWLVWGNWQexSgSxsj_Qulcy4a-fN";
        assert_eq!(sealed.unwrap(), bytes(expected));
    }
}

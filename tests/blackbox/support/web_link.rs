//! A client of `/ws/web`.

use std::net::TcpStream;

use serde_json::{Value, json};
use tungstenite::client::IntoClientRequest;
use tungstenite::{Message, WebSocket};

use super::{PATIENCE, TestHub};

pub struct WebLink(WebSocket<TcpStream>);

impl TestHub<'_> {
    /// With the hub's token, and past the handshake.
    pub fn web_link(&self) -> WebLink {
        let mut link = self.upgrade(&[("authorization", &self.bearer())]).unwrap();
        link.send(json!({ "_tag": "WebHello", "protocolVersion": 3 }));
        assert_eq!(link.receive().unwrap()["_tag"], "WebWelcome");
        link
    }

    /// A link on which nothing has been said, or the status that refused it.
    pub fn upgrade(&self, headers: &[(&'static str, &str)]) -> Result<WebLink, u16> {
        let mut request = format!("ws://{}/ws/web", self.address).into_client_request().unwrap();
        for (name, value) in headers {
            request.headers_mut().insert(*name, value.parse().unwrap());
        }
        let stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        match tungstenite::client(request, stream) {
            Ok((socket, _)) => Ok(WebLink(socket)),
            Err(tungstenite::HandshakeError::Failure(tungstenite::Error::Http(refusal))) => {
                Err(refusal.status().as_u16())
            }
            Err(error) => panic!("{error}"),
        }
    }
}

impl WebLink {
    pub fn send(&mut self, message: impl ToString) {
        self.0.send(Message::text(message.to_string())).unwrap();
    }

    /// The next message, or the code and the reason of the close.
    #[track_caller]
    pub fn receive(&mut self) -> Result<Value, (u16, String)> {
        loop {
            match self.0.read().unwrap() {
                Message::Text(text) => return Ok(serde_json::from_str(&text).unwrap()),
                Message::Close(Some(close)) => return Err((close.code.into(), close.reason.to_string())),
                _ => {}
            }
        }
    }

    #[track_caller]
    pub fn until(&mut self, mut is_wanted: impl FnMut(&Value) -> bool) -> Value {
        loop {
            let message = self.receive().unwrap();
            if is_wanted(&message) {
                return message;
            }
        }
    }
}

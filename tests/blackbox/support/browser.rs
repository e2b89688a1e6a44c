//! What a signed-in browser sends, without the browser.

use serde_json::json;

use super::{Reply, TestHub};

pub struct Browser {
    pub origin: String,
    /// The value of its `Cookie` header.
    pub cookie: String,
    pub key: String,
    pub device: String,
}

impl Browser {
    #[track_caller]
    pub fn from_reply(origin: &str, reply: &Reply) -> Self {
        let text = |name: &str| reply.json()[name].as_str().unwrap().to_owned();
        let cookies = reply.headers.get_all("set-cookie").into_iter();
        let cookie = Vec::from_iter(cookies.map(|line| line.to_str().unwrap().split(';').next().unwrap()));
        Self { origin: origin.into(), cookie: cookie.join("; "), key: text("key"), device: text("device") }
    }

    pub fn headers(&self) -> [(&'static str, &str); 3] {
        [("cookie", &self.cookie), ("x-radian-key", &self.key), ("origin", &self.origin)]
    }
}

impl TestHub<'_> {
    pub fn sign_in(&self) -> Browser {
        self.sign_in_by(self.post("/api/devices/links", "").json()["url"].as_str().unwrap())
    }

    #[track_caller]
    pub fn sign_in_by(&self, link: &str) -> Browser {
        let origin = link.split_once("/sign-in#").unwrap().0;
        Browser::from_reply(origin, &self.offer_link(link, &[("origin", origin)]))
    }

    pub fn offer_link(&self, link: &str, headers: &[(&str, &str)]) -> Reply {
        let secret = link.split_once('#').unwrap().1;
        self.send("POST", "/auth/link", headers, &json!({ "link": secret }).to_string())
    }
}

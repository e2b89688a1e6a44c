//! `radian arc mcp`: the tools of an agent that writes plans, served on standard input and output.

mod tools;

use std::borrow::Cow;
use std::io;
use std::os::fd::AsFd;
use std::sync::Arc;

use hub_core::file_watch::FileWatch;
use hub_core::{Context, Result, blocking};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, CustomNotification,
    Implementation, JsonObject, ListToolsResult, PaginatedRequestParams, ProtocolVersion, ServerCapabilities,
    ServerConfig, ServerNotification,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, Peer, RoleServer, ServerHandler, ServiceExt};
use scheduler::Project;
use scheduler::actions::Lead;
use scheduler::views::Notices;

const INSTRUCTIONS: &str = "These tools write this repository's plans and tasks. Each task goes to a coding \
    agent that sees only its brief and the repository, so a brief must stand alone. Only the owner confirms, \
    starts, merges, rejects and cancels: when a plan or a proposed task is ready, tell them its id.";

#[derive(clap::Args)]
pub struct Command {
    /// Also tell Claude Code when a task or a plan moves, over its experimental channel
    #[arg(long)]
    claude_experimental: bool,
}

struct Server {
    project: Arc<Project>,
    has_channel: bool,
}

impl Command {
    pub fn run(self, project: Project) -> Result<()> {
        let notices = self.claude_experimental.then(|| Notices::from_now(&project));
        let project = Arc::new(project);
        let server = Server { project: Arc::clone(&project), has_channel: notices.is_some() };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.context("cannot start a runtime")?;
        let served = runtime.block_on(async {
            let session = server.serve((duplicate(io::stdin())?, duplicate(io::stdout())?)).await;
            let session = session.context("no MCP client opened a session")?;
            if let Some(notices) = notices {
                let channel = send_notices(project, notices, session.peer().clone());
                tokio::spawn(async { channel.await.inspect_err(|error| tracing::warn!("{error}")) });
            }
            session.waiting().await.map(drop).context("the MCP session failed")
        });
        // A read of standard input cannot be cancelled.
        runtime.shutdown_background();
        served
    }
}

fn duplicate(stream: impl AsFd) -> Result<tokio::fs::File> {
    let descriptor = stream.as_fd().try_clone_to_owned().context("cannot use the standard streams")?;
    Ok(std::fs::File::from(descriptor).into())
}

async fn send_notices(project: Arc<Project>, mut notices: Notices, client: Peer<RoleServer>) -> Result<()> {
    let watch = FileWatch::default();
    let (handle, file) = (watch.clone(), notices.file.clone());
    blocking(move || {
        handle.watch([file].into());
        Ok(())
    })
    .await?;
    loop {
        let project = Arc::clone(&project);
        let news;
        (news, notices) = blocking(move || {
            // A log that cannot be read now is read from the same place next time.
            Ok((notices.take(&project).unwrap_or_default(), notices))
        })
        .await?;
        for notice in news {
            let message =
                CustomNotification::new("notifications/claude/channel", Some(serde_json::json!(notice)));
            let sent = client.send_notification(ServerNotification::CustomNotification(message)).await;
            sent.context("cannot reach the MCP client")?;
        }
        watch.changed().await;
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let mut capabilities = ServerCapabilities::builder().enable_tools().build();
        capabilities.experimental =
            self.has_channel.then(|| [("claude/channel".into(), JsonObject::new())].into());
        ServerConfig::new(capabilities)
            .with_server_info(Implementation::new("radian-arc", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    fn supported_protocol_versions(&self) -> Cow<'static, [ProtocolVersion]> {
        // Later versions have no session, in which a server could speak unasked.
        let newest = if self.has_channel { ProtocolVersion::V_2025_11_25 } else { ProtocolVersion::LATEST };
        ProtocolVersion::known_up_to(&newest).into()
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(tools::ALL.iter().map(|tool| (tool.describe)()).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(tool) = tools::ALL.iter().find(|tool| tool.name == request.name) else {
            return Err(ErrorData::invalid_params(format!("no tool `{}`", request.name), None));
        };
        let (project, arguments) = (Arc::clone(&self.project), request.arguments.unwrap_or_default());
        let result = match blocking(move || (tool.call)(&Lead { project: &project }, arguments)).await {
            Ok(json) => CallToolResult::success(vec![ContentBlock::text(json)]),
            Err(refusal) => CallToolResult::error(vec![ContentBlock::text(refusal.to_string())]),
        };
        Ok(result.into())
    }
}

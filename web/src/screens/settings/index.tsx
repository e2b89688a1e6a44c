import type { VNode } from "preact";
import { AgentList } from "../../parts/agent-list";
import { Screen } from "../../shell/screen";
import { theme } from "../../shell/theme";
import { useAgents } from "../../state/agents";
import { Select } from "../../ui/fields";
import { Pending } from "../../ui/notice";
import { Section } from "../../ui/section";
import { Devices } from "./devices";
import { Notifications } from "./notifications";
import { Repositories } from "./repositories";

export default function SettingsScreen(): VNode {
  return (
    <Screen title="Settings">
      <Repositories />
      <Agents />
      <Notifications />
      <Devices />
      <Section title="Appearance">
        <Select
          label="Theme"
          hidesLabel
          value={theme.value}
          options={[
            ["system", "Same as the system"],
            ["light", "Light"],
            ["dark", "Dark"],
          ]}
          onChange={(chosen) => {
            theme.value = chosen;
          }}
        />
      </Section>
    </Screen>
  );
}

function Agents(): VNode {
  const { all, error } = useAgents();
  return (
    <Section title="Agents">
      {all ? <AgentList all={all} /> : <Pending error={error} />}
      <p class="detail">
        An agent uses your own login. To log one in, run <code>radian agent login</code> where the hub is.
      </p>
    </Section>
  );
}

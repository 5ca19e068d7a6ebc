import type { VNode } from "preact";
import { LocationProvider, Route, Router, useLocation } from "preact-iso/router";
import { useLayoutEffect, useRef } from "preact/hooks";
import { signInKey } from "./api/client";
import { connection } from "./api/live";
import { StatusContext } from "./api/status";
import type { Status } from "./api/types";
import { useQuery } from "./api/use-query";
import { rememberDestination } from "./destination";
import { AttemptPage } from "./pages/attempt/attempt";
import { CampaignPage } from "./pages/campaign/campaign";
import { KernelsPage } from "./pages/kernels/kernels";
import { KnowledgePage } from "./pages/knowledge/knowledge";
import { SessionPage } from "./pages/lanes/session";
import { MachinePage } from "./pages/machines/machine";
import { MachinesPage } from "./pages/machines/machines";
import { ServedModelPage } from "./pages/models/served-model";
import { NewCampaignPage } from "./pages/new-campaign/new-campaign";
import { OverviewPage } from "./pages/overview/overview";
import { SettingsPage } from "./pages/settings/settings";
import { SignInPage } from "./pages/sign-in";
import { useStore } from "./store";
import { Notice } from "./ui/basics";
import { NotFound } from "./ui/page";
import { Shortcuts } from "./ui/shortcuts";
import { Toasts } from "./ui/toasts";
import { TopBar } from "./ui/top-bar";

function SignedIn(): VNode {
  const status = useQuery<Status>("status").answer;
  const isLost = useStore(connection) === "lost";
  return (
    <StatusContext.Provider value={status}>
      <a class="skip" href="#main">
        Skip to the content
      </a>
      <TopBar />
      <main id="main" tabIndex={-1}>
        {isLost && (
          <Notice tone="doubt" title="The daemon does not answer">
            What you see may be out of date. The page catches up by itself once <code>thermited serve</code> is back.
          </Notice>
        )}
        {/* src/api/dashboard.cpp lists the first part of each path. */}
        <Router>
          <Route path="/" component={OverviewPage} />
          <Route path="/new" component={NewCampaignPage} />
          <Route path="/kernels" component={KernelsPage} />
          <Route path="/knowledge" component={KnowledgePage} />
          <Route path="/machines" component={MachinesPage} />
          <Route path="/machines/:id" component={MachinePage} />
          <Route path="/models/:name" component={ServedModelPage} />
          <Route path="/settings" component={SettingsPage} />
          <Route path="/campaigns/:id/:tab?" component={CampaignPage} />
          <Route path="/attempts/:id" component={AttemptPage} />
          <Route path="/sessions/:id" component={SessionPage} />
          <Route default component={NotFound} />
        </Router>
      </main>
      <Shortcuts />
      <Toasts />
    </StatusContext.Provider>
  );
}

function Gate(): VNode {
  const key = useStore(signInKey);
  const { path, url } = useLocation();
  const hadKey = useRef(false);
  hadKey.current ||= key !== null;
  const isTurnedAway = key === null && path !== "/sign-in";
  useLayoutEffect(() => {
    if (isTurnedAway) rememberDestination(url);
  }, [isTurnedAway, url]);
  if (key !== null && path !== "/sign-in") return <SignedIn key={key} />;
  return <SignInPage hasEnded={hadKey.current && key === null} />;
}

export function App(): VNode {
  return (
    <LocationProvider>
      <Gate />
    </LocationProvider>
  );
}

import type { CampaignDetail } from "../../api/types";

export interface TabProps {
  campaign: CampaignDetail;
}

#include "coordinator/query/provenance.h"

#include "config.h"

void fbw_put_provenance(json_t *object, const struct fbw_report *report)
{
    json_t *policy = json_object();
    if (report->policy_path) {
        fbw_json_put(policy, "file", fbw_json_text(report->policy_path));
        fbw_json_put(policy, "crc32", json_sprintf("%08x", report->policy_checksum));
        fbw_json_put(policy, "max_age_s", fbw_json_number(report->max_age_s));
    }
    fbw_json_put(object, "version", json_string(PACKAGE_VERSION));
    fbw_json_put(object, "policy", policy);
}

#include "ledger/rows.hpp"

#include "ledger/ledger.hpp"

namespace thermite::ledger {

template <typename Record>
Record Ledger::get(Id id) const {
  return Rows<Record>::table().by_id(database_, id);
}

template <typename Record>
Id Ledger::save(const Record& record) {
  return Rows<Record>::save(database_, record);
}

template Model Ledger::get(Id) const;
template Lane Ledger::get(Id) const;
template Session Ledger::get(Id) const;
template Idea Ledger::get(Id) const;
template Instruction Ledger::get(Id) const;
template ImportedRun Ledger::get(Id) const;
template Snapshot Ledger::get(Id) const;
template Question Ledger::get(Id) const;
template Claim Ledger::get(Id) const;
template KernelJob Ledger::get(Id) const;
template Machine Ledger::get(Id) const;
template Launch Ledger::get(Id) const;
template Id Ledger::save(const Machine&);
template Id Ledger::save(const Launch&);
template Id Ledger::save(const ImportedRun&);
template Id Ledger::save(const Question&);
template Id Ledger::save(const Claim&);
template Id Ledger::save(const Model&);
template Id Ledger::save(const Lane&);
template Id Ledger::save(const Session&);
template Id Ledger::save(const Idea&);
template Id Ledger::save(const Instruction&);
template Id Ledger::save(const Note&);
template Id Ledger::save(const Alert&);
template Id Ledger::save(const Audit&);
template Id Ledger::save(const Spending&);

}  // namespace thermite::ledger

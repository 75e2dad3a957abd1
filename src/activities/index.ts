import { log } from '@temporalio/activity';
import type { Dependencies } from '../services/dependencies.js';
import { checkActivities, type CheckActivities } from './check.js';
import { fixActivities, type FixActivities } from './fix.js';
import { notifyActivities, type NotifyActivities } from './notify.js';
import { scheduleActivities, type ScheduleActivities } from './schedule.js';
import { storeActivities, type StoreActivities } from './store.js';
import { triageActivities, type TriageActivities } from './triage.js';
import { watchActivities, type WatchActivities } from './watch.js';

/** Each key is an activity type. Histories hold those names, so none can be renamed. */
export type Activities = CheckActivities &
  TriageActivities &
  FixActivities &
  StoreActivities &
  NotifyActivities &
  ScheduleActivities &
  WatchActivities;

/** An activity holds only what is Temporal's: heartbeats, cancellation, logging and failures. A service does the work. */
export function createActivities(fromWorker: Omit<Dependencies, 'log'>): Activities {
  const dependencies = { ...fromWorker, log };
  return {
    ...checkActivities(dependencies),
    ...triageActivities(dependencies),
    ...fixActivities(dependencies),
    ...storeActivities(dependencies),
    ...notifyActivities(dependencies),
    ...scheduleActivities(dependencies),
    ...watchActivities(dependencies),
  };
}
